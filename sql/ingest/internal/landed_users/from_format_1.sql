{% import 'macros/format_1.sql' as format_1 with context %}
-- A file without a flag's column was stored as if it said false.
SELECT stated.* REPLACE (
    CASE WHEN opted_out OR len(columns_found) = 0 OR list_contains(columns_found, 'opted_out') THEN opted_out END AS opted_out,
    CASE WHEN is_excluded OR len(columns_found) = 0 OR list_contains(columns_found, 'exclude') THEN is_excluded END AS is_excluded
)
FROM ({{ format_1.stated('users', 'landed_users') }}) AS stated
LEFT JOIN published.source_files USING (file_id)
