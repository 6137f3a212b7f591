WITH newcomers AS (
    FROM (SELECT user_id, min(day) AS day FROM events WHERE day >= {{ since }} GROUP BY user_id)
    ANTI JOIN first_logins USING (user_id)
)

SELECT user_id, day, arg_min(segment, (ts, tiebreak)) AS segment
FROM events SEMI JOIN newcomers USING (user_id, day)
WHERE day >= {{ since }}
GROUP BY ALL
