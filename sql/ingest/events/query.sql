{% import 'macros/ingest.sql' as ingest with context %}
SELECT * REPLACE (
    CASE WHEN {{ ingest.KEEPS_FILE_ORDER | safe }} THEN (line::UBIGINT << 32) | (tiebreak >> 32) ELSE tiebreak END AS tiebreak
)
FROM ({{ ingest.kept('events') }})
