{% from "macros/periods.sql" import first_login_in, is_over, length_of, start_of, starts_from with context %}
{% from "macros/segments.sql" import shown_segments %}

WITH segments AS ({{ shown_segments() }})

{% for period in ("day", "week", "month") %}
(
    WITH arrivals AS (
        SELECT
            period_start,
            coalesce(segment, 'all') AS segment,
            sum(users) AS active,
            sum(users) FILTER (gap_days IS NULL) AS first_time,
            sum(users) FILTER (day - gap_days >= period_start - {{ length_of(period) }}) AS carried_over
        FROM (SELECT *, {{ start_of(period, "day") }} AS period_start FROM gap_counts) AS logins
        WHERE activity = 'login' AND {{ first_login_in(period) }}
        GROUP BY period_start, ROLLUP (logins.segment)
    )

    SELECT
        {{ period }} AS period,
        periods.*,
        coalesce(this.active, 0) AS active_users,
        coalesce(this.first_time, 0) AS new_users,
        coalesce(this.carried_over, 0) AS returning_users,
        active_users - new_users - returning_users AS resurrected_users,
        coalesce(previous.active, 0) - returning_users AS dormant_users,
        {{ is_over(period, "periods.period_start") }} AS complete
    FROM (SELECT segment, {{ starts_from(period, "first_day") }} AS period_start FROM segments) AS periods
    LEFT JOIN arrivals AS this USING (segment, period_start)
    LEFT JOIN arrivals AS previous
        ON periods.segment = previous.segment AND periods.period_start - {{ length_of(period) }} = previous.period_start
)
{% if not loop.last %} UNION ALL {% endif %}
{% endfor %}
