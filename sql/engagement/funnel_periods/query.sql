{% from "funnel_steps/steps.sql" import configured_steps, conversions %}
{% from "macros/breakdowns.sql" import by_breakdown, with_cell %}
{% from "macros/periods.sql" import end_of, start_of, unobserved_periods with context %}
{% set earliest %}CAST(date_trunc('month', {{ since }}) AS DATE) - 6{% endset %}

WITH attempts AS (
    SELECT
        cell, funnel, entry_day, step AS furthest, status,
        count(*) AS users,
        bool_or(before_log AND entry_day = first_day) AS before_log
    FROM ({{ with_cell("funnel_attempts", "memberships", "entry_day") }})
    JOIN (SELECT user_id, first_day, before_log FROM cohorts) USING (user_id)
    WHERE entry_day >= {{ earliest }}
    GROUP BY ALL
)

{% for period in ("day", "week", "month") %}
(
    WITH counts AS (
        SELECT
            funnel, breakdown, segment, step, step_name,
            {{ start_of(period, "entry_day") }} AS period_start,
            sum(if(furthest >= step, users, 0)) AS users,
            sum(if(furthest = step AND status = 'stopped', users, 0)) AS stopped_users,
            bool_or(status = 'open') AS is_open,
            bool_or(before_log) AS before_log
        FROM ({{ by_breakdown("attempts", "breakdown_groups") }})
        JOIN ({{ configured_steps(config.engagement.funnels) }}) USING (funnel)
        GROUP BY ALL
    )

    SELECT
        {{ period }} AS period,
        counts.*,
        {{ end_of(period, "period_start") }} AS period_end,
        {{ conversions("in_order") }},
        period_end <= {{ day }} AND NOT is_open AND was_down IS NULL AS complete
    FROM counts
    LEFT JOIN (SELECT *, true AS was_down FROM ({{ unobserved_periods("active_users", period, earliest) }}))
        USING (breakdown, segment, period_start)
    WHERE period_end >= {{ since }}
    WINDOW in_order AS (PARTITION BY funnel, breakdown, segment, period_start ORDER BY step)
)
{% if not loop.last %} UNION ALL {% endif %}
{% endfor %}
