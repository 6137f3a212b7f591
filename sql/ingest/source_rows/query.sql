{% set shards, since = 1, day.min.replace(year=1900) %}
{% import 'macros/ingest.sql' as ingest with context %}
SELECT source, kind, file || parts[part] AS file, line, fate, NULL AS reason
FROM (
    {% for table in ingest.TABLES %}
    SELECT file_id, part, line, CASE
        WHEN is_excluded THEN 'excluded'
        WHEN day > {{ ingest.last_day(table) }} THEN 'held'
        WHEN duplicate.line IS NOT NULL THEN 'duplicate'
        ELSE 'kept'
    END AS fate
    FROM {{ ingest.placed_rows(table, since) }}
    LEFT JOIN ({{ ingest.duplicates(table, since) }}) AS duplicate USING (file_id, part, line)
    UNION ALL
    {% endfor %}
    SELECT file_id, part, line, 'held' FROM landed_anonymous_events WHERE day > {{ day }} + 1
    UNION ALL
    SELECT file_id, part, line, CASE
        WHEN known_users.is_excluded THEN 'excluded'
        WHEN row_number() OVER (PARTITION BY user_id, source ORDER BY (as_of, file_id, part, line) DESC) > 1 THEN 'duplicate'
        ELSE 'kept'
    END
    FROM landed_users JOIN source_files USING (file_id) JOIN known_users USING (user_id)
)
JOIN source_files USING (file_id)
UNION ALL
SELECT rejected_rows.source, kind, rejected_rows.file, line, 'rejected', reason
FROM rejected_rows JOIN source_files USING (file_id)
