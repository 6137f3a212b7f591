{% from "funnel_steps/steps.sql" import configured_steps, conversions %}
{% from "macros/breakdowns.sql" import by_breakdown, shown_groups, with_cell %}

WITH first_times AS (
    SELECT
        funnel,
        step,
        user_id,
        arg_min(epoch_us(reached_at) - epoch_us(entered_at), day) / 1e6 AS seconds,
        min(min(day)) OVER (PARTITION BY funnel, user_id) AS entry_day
    FROM funnel_steps
    GROUP BY funnel, step, user_id
),

placed AS ({{ with_cell("first_times", "memberships", "entry_day") }}),

reached AS (
    SELECT funnel, step, breakdown, segment, count(*) AS users, median(seconds) AS median_seconds
    FROM ({{ by_breakdown("placed", "breakdown_groups") }})
    GROUP BY ALL
),

counts AS (
    SELECT funnel, breakdown, segment, step, step_name, coalesce(users, 0) AS users, median_seconds
    FROM ({{ configured_steps(config.engagement.funnels) }})
    CROSS JOIN ({{ shown_groups("breakdown_groups") }})
    LEFT JOIN reached USING (funnel, step, breakdown, segment)
)

SELECT *, {{ conversions("in_order") }}
FROM counts
WINDOW in_order AS (PARTITION BY funnel, breakdown, segment ORDER BY step)
