{% import 'macros/ingest.sql' as ingest with context %}
{% set values = config.ingest.kinds.users.own_columns | rejectattr('read_as', 'eq', 'flag') | list %}
{# Only a later value of false lifts a flag. A moved file may be a new export, so it must be lifted either way. #}
{% macro is_set(flag) %}(
    arg_max({{ flag | name }}, (as_of, file_id, {{ flag | name }}))
    OR arg_max({{ flag | name }}, (greatest(as_of, moved_as_of), as_of, file_id, {{ flag | name }}))
) IS TRUE{% endmacro %}
WITH stated AS (
    SELECT
        landed_users.*, source, columns_found, moved_as_of,
        (file_id, part, line) IN (SELECT (old_file_id, part, line) FROM replaced_rows) AS is_replaced,
        -- A wearable's word counts for less than any other.
        (preset IS NULL, landed_users.as_of, file_id, part, line) AS recency
    FROM landed_users JOIN source_files USING (file_id)
),
by_source AS (
    SELECT
        user_id,
        max(recency) AS recency,
        -- An empty cell clears a value. A missing column says nothing.
        {% for column in values %}
        arg_max_null({{ column.name | name }}, recency)
            FILTER ({{ column.name | name }} IS NOT NULL OR list_contains(columns_found, {{ column.name }})) AS {{ column.name | name }},
        {% endfor %}
        min(stated_on) FILTER (completed IS NOT NULL) AS first_completed_on,
        {{ is_set('opted_out') }} AS is_opted_out,
        {{ is_set('is_excluded') }} AS is_flagged
    FROM stated
    GROUP BY user_id, source
    HAVING NOT bool_and(is_replaced) OR is_opted_out OR is_flagged
),
merged AS (
    SELECT
        user_id,
        {% for column in values %}
        arg_max({{ column.name | name }}, recency) AS {{ column.name | name }},
        {% endfor %}
        min(first_completed_on) AS first_completed_on,
        bool_or(is_opted_out) AS opted_out,
        bool_or(is_flagged) OR {{ ingest.is_listed_for_exclusion('user_id') }} AS is_excluded
    FROM by_source
    GROUP BY user_id
)
-- A flag of true is landed as the first of all days.
SELECT * REPLACE (CASE WHEN completed = DATE '1900-01-01' THEN least(first_completed_on, {{ day }}) ELSE completed END AS completed)
FROM merged
