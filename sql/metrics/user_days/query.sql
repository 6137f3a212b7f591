{% from "macros/standings.sql" import on_the_day, with_trailing_sums with context %}

WITH calendar AS (
    SELECT {{ day }} - CAST(unnest(range({{ day }} - min(first_day) + 1)) AS INTEGER) AS day FROM user_segments
),

spells AS (
    SELECT *, lead(day, 1, {{ day }} + 1) OVER (PARTITION BY user_id ORDER BY day) AS next_login FROM user_daily
),

-- A range join, because DuckDB does not push a reader's filter on `user_id` through an ASOF join.
standings AS (
    SELECT calendar.day, calendar.day - spells.day AS days_since_login, spells.* EXCLUDE (day)
    FROM spells JOIN calendar ON calendar.day >= spells.day AND calendar.day < next_login
),

segments AS (
    SELECT
        user_id,
        segment,
        valid_from AS first_day,
        lead(valid_from, 1, {{ day }} + 1) OVER (PARTITION BY user_id ORDER BY valid_from) AS _left_on
    FROM segment_history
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
    FROM standings
    JOIN segments USING (user_id)
    WHERE day >= first_day AND day < _left_on
)

{{ with_trailing_sums("days", config.metrics.window_days, config.metrics.amounts, "user_daily") }}
