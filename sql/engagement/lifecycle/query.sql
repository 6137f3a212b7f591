{% from "engagement/group_logins.sql" import group_logins %}
{% from "macros/breakdowns.sql" import by_breakdown, shown_groups %}
{% from "macros/periods.sql" import end_of, length_of, start_of, starts_from, unobserved_periods with context %}
{% set month_before %}CAST(date_trunc('month', {{ since }}) - INTERVAL 1 MONTH AS DATE){% endset %}

WITH logins AS ({{ group_logins("user_daily", "memberships", "breakdown_groups", month_before) }}),

newcomers AS (
    SELECT cell, first_day, count(*) AS users, bool_or(before_log) AS before_log
    FROM cohorts
    WHERE is_new AND first_day >= {{ month_before }}
    GROUP BY ALL
)

{% for period in ("day", "week", "month") %}
(
    WITH periods AS (
        SELECT *, CAST(period_start - {{ length_of(period) }} AS DATE) AS previous_start
        FROM (
            SELECT breakdown, segment, {{ starts_from(period, "greatest(first_day, since)") }} AS period_start
            FROM (SELECT *, {{ since }} AS since FROM ({{ shown_groups("breakdown_groups") }}))
        )
    ),

    active AS (
        SELECT
            breakdown,
            segment,
            {{ start_of(period, "day") }} AS period_start,
            sum(users) AS users,
            sum(users) FILTER (previous >= {{ start_of(period, "day") }} - {{ length_of(period) }}) AS carried_over
        FROM logins
        WHERE previous IS NULL OR previous < {{ start_of(period, "day") }}
        GROUP BY ALL
    ),

    joined AS (
        SELECT
            breakdown,
            segment,
            {{ start_of(period, "first_day") }} AS period_start,
            sum(users) AS users,
            bool_or(before_log) AS before_log
        FROM ({{ by_breakdown("newcomers", "breakdown_groups") }})
        GROUP BY ALL
    ),

    unobserved AS (SELECT *, true AS was_down FROM ({{ unobserved_periods("active_users", period, month_before) }}))

    SELECT
        {{ period }} AS period,
        breakdown,
        segment,
        period_start,
        {{ end_of(period, "period_start") }} AS period_end,
        coalesce(active.users, 0) AS active_users,
        coalesce(joined.users, 0) AS new_users,
        coalesce(carried_over, 0) AS returning_users,
        active_users - new_users - returning_users AS resurrected_users,
        coalesce(previous_users, 0) - returning_users AS dormant_users,
        coalesce(before_log, false) AS before_log,
        was_down IS NULL AND was_down_before IS NULL AS observed,
        observed AND period_end <= {{ day }} AS complete
    FROM periods
    LEFT JOIN active USING (breakdown, segment, period_start)
    LEFT JOIN joined USING (breakdown, segment, period_start)
    LEFT JOIN unobserved USING (breakdown, segment, period_start)
    LEFT JOIN (SELECT breakdown, segment, period_start AS previous_start, users AS previous_users FROM active)
        USING (breakdown, segment, previous_start)
    LEFT JOIN (SELECT breakdown, segment, period_start AS previous_start, was_down AS was_down_before FROM unobserved)
        USING (breakdown, segment, previous_start)
)
{% if not loop.last %} UNION ALL {% endif %}
{% endfor %}
