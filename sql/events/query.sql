{% import 'macros/ingest.sql' as ingest with context %}
SELECT * REPLACE (
    CASE
        WHEN {{ config.ingest.keep_file_order }} OR source_session_id IS NOT NULL THEN line::UBIGINT << 32 | (tiebreak >> 32)
        ELSE tiebreak
    END AS tiebreak
)
FROM ({{ ingest.kept('events') }})
