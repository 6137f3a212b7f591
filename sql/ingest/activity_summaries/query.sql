{% import 'macros/ingest.sql' as ingest with context %}
SELECT *, NULL AS steps, NULL AS device_id FROM ({{ ingest.kept('activity_summaries') }})
JOIN (SELECT file_id, source FROM source_files) USING (file_id)
