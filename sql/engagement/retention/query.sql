{% from "macros/breakdowns.sql" import by_breakdown %}
{% from "macros/periods.sql" import end_of, length_of, start_of, unobserved_periods with context %}
{% set last = config.engagement.retention_periods %}

-- Periods before the log began have no rows, and those that ended before `since` are already written.
WITH opening AS (SELECT greatest(min(first_day), {{ since }}) AS first_day FROM cohorts)

{% for period in ("day", "week", "month") %}
{% set first_start %}(SELECT {{ start_of(period, "first_day") }} FROM opening){% endset %}
(
    WITH members AS (SELECT user_id, cell, before_log, {{ start_of(period, "cohort_day") }} AS cohort_start FROM cohorts),

    cell_sizes AS (
        SELECT cell, cohort_start, count(*) AS users, bool_or(before_log) AS before_log
        FROM members
        WHERE cohort_start >= {{ first_start }} - {{ last }} * {{ length_of(period) }}
        GROUP BY ALL
    ),

    sizes AS (
        SELECT breakdown, segment, cohort_start, sum(users) AS cohort_users, bool_or(before_log) AS before_log
        FROM ({{ by_breakdown("cell_sizes", "breakdown_groups") }})
        GROUP BY ALL
    ),

    cell_logins AS (
        SELECT
            cell,
            cohort_start,
            date_diff({{ period }}, cohort_start, {{ start_of(period, "day") }}) AS periods_since,
            count(*) AS users
        FROM user_daily JOIN members USING (user_id)
        -- Only a user's first login in a period, which counts distinct users without a DISTINCT.
        WHERE (gap_days IS NULL OR day - gap_days < {{ start_of(period, "day") }})
            AND day >= CAST(date_trunc({{ period }}, {{ since }}) AS DATE)
            AND periods_since <= {{ last }}
        GROUP BY ALL
    ),

    logins AS (
        SELECT breakdown, segment, cohort_start, periods_since, sum(users) AS users
        FROM ({{ by_breakdown("cell_logins", "breakdown_groups") }})
        GROUP BY ALL
    ),

    grid AS (
        SELECT *, CAST(cohort_start + periods_since * {{ length_of(period) }} AS DATE) AS period_start
        FROM sizes, range({{ last + 1 }}) AS periods (periods_since)
        WHERE period_start BETWEEN {{ first_start }} AND {{ day }}
    )

    SELECT
        {{ period }} AS period,
        grid.*,
        {{ end_of(period, "period_start") }} AS period_end,
        coalesce(users, 0) AS active_users,
        CASE WHEN was_down IS NULL THEN active_users / cohort_users END AS retention,
        was_down IS NULL AND period_end <= {{ day }} AS complete
    FROM grid
    LEFT JOIN logins USING (breakdown, segment, cohort_start, periods_since)
    LEFT JOIN (SELECT *, true AS was_down FROM ({{ unobserved_periods("active_users", period, first_start) }}))
        USING (breakdown, segment, period_start)
)
{% if not loop.last %} UNION ALL {% endif %}
{% endfor %}
