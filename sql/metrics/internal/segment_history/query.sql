WITH stated AS (SELECT user_id, value, valid_from FROM user_attributes WHERE attribute = 'segment'),

changes AS (
    SELECT user_id, greatest(valid_from, first_day) AS day, coalesce(value, 'unknown') AS segment, valid_from
    FROM stated JOIN user_segments USING (user_id)
    UNION ALL
    SELECT user_id, first_day, if(user_id IN (SELECT user_id FROM stated), 'unknown', segment), DATE '-infinity'
    FROM user_segments
)

FROM (SELECT user_id, day AS valid_from, arg_max(segment, changes.valid_from) AS segment FROM changes GROUP BY user_id, day)
QUALIFY segment IS DISTINCT FROM lag(segment) OVER (PARTITION BY user_id ORDER BY valid_from)
