{% from "macros/standings.sql" import on_the_day, standings_on, with_trailing_sums with context %}

WITH calendar AS (
    SELECT user_id, day
    FROM user_segments
    JOIN (SELECT {{ day }} - CAST(unnest(range({{ day }} - min(first_day) + 1)) AS INTEGER) AS day FROM user_segments)
        ON day >= first_day
),

days AS (
    SELECT
        user_id,
        day,
        segment,
        days_since_login,
        lifetime_days + days_since_login AS lifetime_days,
        login_days,
        {% for metric in ["loyalty_index", "weekly_loyalty"] + config.metrics.amounts %}
        {{ on_the_day(metric) }} AS {{ metric | name }},
        {% endfor %}
    FROM ({{ standings_on("calendar") }})
    JOIN user_segments USING (user_id)
)

{{ with_trailing_sums("days", config.metrics.window_days) }}
