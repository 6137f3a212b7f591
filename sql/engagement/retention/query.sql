{% from "macros/periods.sql" import first_login_in, is_over, length_of, start_of with context %}
{% from "macros/segments.sql" import segment_and_all, shown_segments %}
{% set last = config.engagement.retention_periods %}

{% for period in ("day", "week", "month") %}
(
    WITH cohorts AS (
        SELECT segment, {{ start_of(period, "first_day") }} AS cohort_start, count(*) AS cohort_users
        FROM (SELECT {{ segment_and_all() }} AS segment, first_day FROM user_segments)
        SEMI JOIN ({{ shown_segments() }}) USING (segment)
        GROUP BY ALL
    ),

    activity AS (
        SELECT cohort_start, periods_since, coalesce(segment, 'all') AS segment, count(*) AS users
        FROM (
            SELECT
                segment,
                {{ start_of(period, "first_day") }} AS cohort_start,
                date_diff({{ period }}, cohort_start, {{ start_of(period, "day") }}) AS periods_since
            FROM user_daily JOIN user_segments USING (user_id)
            WHERE {{ first_login_in(period) }} AND periods_since <= {{ last }}
        ) AS logins
        GROUP BY cohort_start, periods_since, ROLLUP (logins.segment)
    )

    SELECT
        {{ period }} AS period,
        cells.*,
        coalesce(users, 0) AS active_users,
        active_users / cohort_users AS retention,
        {{ is_over(period, "period_start") }} AS complete
    FROM (
        SELECT *, cohort_start + periods_since * {{ length_of(period) }} AS period_start
        FROM cohorts, range({{ last + 1 }}) AS periods (periods_since)
        WHERE period_start <= {{ day }}
    ) AS cells
    LEFT JOIN activity USING (segment, cohort_start, periods_since)
)
{% if not loop.last %} UNION ALL {% endif %}
{% endfor %}
