WITH arrived AS (
    SELECT kind, day, sum(n_rows) AS n_rows, sum(n_users) AS n_users
    FROM feed_counts
    WHERE attribute = 'all' AND gap_days = 0
    GROUP BY ALL
),

down AS (
    SELECT
        kind,
        day,
        bool_or(attribute = 'all' AND reason = 'declared') AS is_declared,
        bool_or(attribute = 'all' AND reason IN ('stopped', 'low')) AS is_all_down,
        bool_or(is_down) AS is_any_down
    FROM (SELECT *, CAST(unnest(generate_series(first_day, last_day, INTERVAL 1 DAY)) AS DATE) AS day FROM feed_outages)
    GROUP BY kind, day
),

judged AS (
    SELECT
        kind,
        day,
        coalesce(n_rows, 0) AS n_rows,
        coalesce(n_users, 0) AS n_users,
        expected_users,
        coalesce(expected_users, 0) >= {{ config.feed.min_expected_users }} AS can_tell,
        CASE
            WHEN is_declared OR is_all_down AND can_tell THEN if(arrived.n_users IS NULL, 'silent', 'low')
            WHEN is_any_down AND NOT is_all_down THEN 'partial'
            WHEN can_tell AND is_any_down IS NULL THEN 'ok'
            ELSE 'unknown'
        END AS status,
        max(arrived.day) OVER (PARTITION BY kind ORDER BY day) AS last_day_with_data
    FROM expectations
    LEFT JOIN arrived USING (kind, day)
    LEFT JOIN down USING (kind, day)
)

SELECT *, count(*) FILTER (status = 'silent') OVER (PARTITION BY kind, last_day_with_data ORDER BY day) AS silent_days
FROM judged
