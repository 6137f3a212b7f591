WITH by_source AS (
    SELECT 'events' AS kind, user_id, day, source, count(*) AS n_rows
    FROM events
    WHERE day >= {{ since }} AND is_passive IS NOT TRUE
    GROUP BY ALL
),

new_days AS (
    SELECT kind, user_id, day, sum(n_rows) AS n_rows, arg_max(source, (n_rows, source)) AS source
    FROM by_source
    GROUP BY ALL
    {% for kind in config.ingest.kinds.values() if kind.feed == "exercise" %}
    UNION ALL
    SELECT {{ kind.name }}, user_id, day, count(*), NULL FROM {{ kind.table | name }} WHERE day >= {{ since }} GROUP BY ALL
    {% endfor %}
),

-- Each user's last week, and the one day before it.
earlier_days AS (
    SELECT kind, user_id, max(day) AS day
    FROM feed_days SEMI JOIN new_days USING (kind, user_id)
    GROUP BY kind, user_id, greatest(day, {{ since }} - 7)
)

SELECT
    *,
    lag(day) OVER history AS previous_day,
    CASE WHEN lag(day, 4) OVER history > day - 7 THEN 2 WHEN previous_day > day - 7 THEN 1 ELSE 0 END AS habit
FROM (FROM new_days UNION ALL BY NAME FROM earlier_days)
WINDOW history AS (PARTITION BY kind, user_id ORDER BY day)
QUALIFY day >= {{ since }}
