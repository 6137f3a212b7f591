SELECT
    user_id,
    coalesce(users.segment, first_logins.segment, 'unknown') AS segment,
    first_logins.day AS first_day,
    CAST(NULL AS DATE) AS signed_up,
    first_day < log_start.day + {{ config.feed.opening_days }} AS before_log
FROM first_logins
LEFT JOIN users USING (user_id)
CROSS JOIN log_start
