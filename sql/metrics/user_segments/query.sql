WITH latest AS (
    SELECT user_id, arg_max_null(value, valid_from) AS segment
    FROM user_attributes
    WHERE attribute = 'segment'
    GROUP BY user_id
)

SELECT
    user_id,
    coalesce(latest.segment, 'unknown') AS segment,
    first_logins.day AS first_day,
    signed_up,
    coalesce(signed_up < log_start.day, first_day < log_start.day + {{ config.feed.opening_days }}) AS before_log
FROM (SELECT user_id, day FROM user_daily WHERE gap_days IS NULL) AS first_logins
LEFT JOIN latest USING (user_id)
LEFT JOIN (SELECT user_id, signed_up FROM users) USING (user_id)
CROSS JOIN log_start
