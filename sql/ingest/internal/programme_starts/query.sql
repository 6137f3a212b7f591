SELECT user_id FROM users WHERE programme_start IS NOT NULL
