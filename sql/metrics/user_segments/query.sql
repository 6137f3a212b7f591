SELECT user_id, coalesce(users.segment, first_logins.segment, 'unknown') AS segment, day AS first_day
FROM first_logins
LEFT JOIN users USING (user_id)
