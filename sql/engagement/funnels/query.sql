{% from "macros/segments.sql" import shown_segments %}

WITH steps AS (
    SELECT funnel, step, step_name FROM funnels WHERE false
    {% for name, funnel in config.engagement.funnels.items() %}
    {% for step in funnel.steps %} UNION ALL SELECT {{ name }}, {{ loop.index }}, {{ step.label }} {% endfor %}
    {% endfor %}
),

first_times AS (
    SELECT funnel, step, user_id, arg_min(epoch_us(reached_at) - epoch_us(entered_at), day) / 1e6 AS seconds
    FROM funnel_steps
    GROUP BY ALL
),

reached AS (
    SELECT funnel, step, coalesce(segment, 'all') AS segment, count(*) AS users, median(seconds) AS median_seconds
    FROM first_times JOIN user_segments USING (user_id)
    GROUP BY funnel, step, ROLLUP (user_segments.segment)
),

counts AS (
    SELECT funnel, segment, step, step_name, coalesce(users, 0) AS users, median_seconds
    FROM steps
    CROSS JOIN ({{ shown_segments() }})
    LEFT JOIN reached USING (funnel, step, segment)
)

SELECT
    *,
    users / nullif(first_value(users) OVER in_order, 0) AS conversion,
    users / nullif(lag(users) OVER in_order, 0) AS step_conversion
FROM counts
WINDOW in_order AS (PARTITION BY funnel, segment ORDER BY step)
