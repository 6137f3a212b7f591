{% import 'macros/passive.sql' as passive with context %}
{% import 'macros/ingest.sql' as ingest with context %}
SELECT * REPLACE (
    CASE WHEN {{ ingest.KEEPS_FILE_ORDER | safe }} THEN (line::UBIGINT << 32) | (tiebreak >> 32) ELSE tiebreak END AS tiebreak
), MAP {} AS attributes,
    {{ passive.is_passive('coalesce(event, screen)', 'NULL', 'false') }} AS is_passive,
    {{ passive.is_uninstall('coalesce(event, screen)') }} AS is_uninstall
FROM ({{ ingest.kept('events') }})
JOIN (SELECT file_id, source FROM source_files) USING (file_id)
