{% from "funnel_steps/steps.sql" import configured_steps %}
{% from "macros/breakdowns.sql" import by_breakdown, with_cell %}

WITH stops AS (
    SELECT cell, funnel, step, went_to, count(*) AS n
    FROM ({{ with_cell("funnel_attempts", "memberships", "entry_day") }})
    WHERE status = 'stopped'
    GROUP BY ALL
)

SELECT
    funnel, breakdown, segment, step, step_name, went_to,
    sum(n) AS users,
    users / sum(users) OVER (PARTITION BY funnel, breakdown, segment, step) AS share
FROM ({{ by_breakdown("stops", "breakdown_groups") }})
JOIN ({{ configured_steps(config.engagement.funnels) }}) USING (funnel, step)
GROUP BY funnel, breakdown, segment, step, step_name, went_to
