WITH volumes AS (
    SELECT kind, day, sum(n_rows) AS n_rows, sum(n_users) AS n_users FROM feed_volume GROUP BY ALL
),
calendar AS (
    SELECT kind, CAST(unnest(generate_series(min(day), {{ day }}, INTERVAL 1 DAY)) AS DATE) AS day
    FROM volumes
    GROUP BY kind
),
days AS (
    SELECT kind, day, coalesce(n_rows, 0) AS n_rows, coalesce(n_users, 0) AS n_users
    FROM calendar LEFT JOIN volumes USING (kind, day)
),
expected AS (
    SELECT
        *,
        CASE
            WHEN count(*) OVER same_weekday >= 2 THEN median(n_users) OVER same_weekday
            WHEN count(*) OVER last_week >= 5 THEN min(n_users) OVER last_week
        END AS expected_users,
        max(day) FILTER (n_users > 0) OVER (PARTITION BY kind ORDER BY day) AS last_day_with_data
    FROM days
    WINDOW
        same_weekday AS (
            PARTITION BY kind, isodow(day) ORDER BY day ROWS BETWEEN {{ config.feed.weeks }} PRECEDING AND 1 PRECEDING
        ),
        last_week AS (PARTITION BY kind ORDER BY day ROWS BETWEEN 7 PRECEDING AND 1 PRECEDING)
),
-- An outage must not lower its own expectation: while it lasts, a weekday expects what it did at the start.
held AS (
    SELECT * REPLACE (
        max(expected_users) OVER (PARTITION BY kind, last_day_with_data, isodow(day), n_users = 0 ORDER BY day)
        AS expected_users
    )
    FROM expected
),
judged AS (
    SELECT
        *,
        CASE
            WHEN coalesce(expected_users, 0) < {{ config.feed.min_expected_users }} THEN 'unknown'
            WHEN n_users = 0 THEN 'silent'
            -- Three standard deviations of a count, so that a small app's ordinary swings are not low.
            WHEN n_users < least({{ config.feed.low_share }} * expected_users, expected_users - 3 * sqrt(expected_users))
                THEN 'low'
            ELSE 'ok'
        END AS status
    FROM held
)
SELECT *, count(*) FILTER (status = 'silent') OVER (PARTITION BY kind, last_day_with_data ORDER BY day) AS silent_days
FROM judged
