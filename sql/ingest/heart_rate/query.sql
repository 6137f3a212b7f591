{% import 'macros/ingest.sql' as ingest with context %}
SELECT *, NULL AS ended_at FROM ({{ ingest.kept('heart_rate') }})
