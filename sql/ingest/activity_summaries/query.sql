{% import 'macros/ingest.sql' as ingest with context %}
{% set adding_up = config.sources | selectattr('same_day', 'eq', 'add') | map(attribute='name') | list %}
{% set measures = ['moderate_minutes', 'vigorous_minutes', 'steps'] %}
WITH distinct_rows AS (
    SELECT user_id, day, source, device_id, file_id, part, moderate_minutes, vigorous_minutes, steps, max(recency) AS recency
    FROM {{ ingest.statements('landed_activity', 'day', since, day) }}
    GROUP BY user_id, day, source, device_id, file_id, part, moderate_minutes, vigorous_minutes, steps, variant
),
by_file AS (
    SELECT
        user_id, day, source, device_id, max(recency) AS recency,
        {% for measure in measures %}
        CASE WHEN list_contains(CAST({{ adding_up }} AS VARCHAR[]), source) THEN sum({{ measure | name }})
            ELSE arg_max({{ measure | name }}, recency) END AS {{ measure | name }},
        {% endfor %}
    FROM distinct_rows
    GROUP BY user_id, day, source, device_id, file_id, part
),
-- A vendor may keep each measure in a file of its own.
latest AS (
    SELECT
        user_id, day, source, device_id,
        {% for measure in measures %}arg_max({{ measure | name }}, recency) AS {{ measure | name }},{% endfor %}
    FROM by_file
    GROUP BY ALL
)
SELECT * REPLACE (
    CASE WHEN moderate_minutes > 1440 THEN 1440 ELSE moderate_minutes END AS moderate_minutes,
    CASE WHEN vigorous_minutes > 1440 THEN 1440 ELSE vigorous_minutes END AS vigorous_minutes
)
FROM latest
