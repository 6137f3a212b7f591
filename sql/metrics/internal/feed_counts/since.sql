-- A newcomer's attributes hold from long before their first day, and matter only from it.
WITH restated AS (
    SELECT user_id, min(valid_from) AS valid_from
    FROM (
        (FROM user_attributes EXCEPT FROM published.user_attributes)
        UNION ALL
        (FROM published.user_attributes EXCEPT FROM user_attributes)
    )
    WHERE {{ "user_attributes" in changed }}
    GROUP BY user_id
)

SELECT least({{ changed.get("feed_days", first_new_day) }}, min(day))
FROM feed_days JOIN restated USING (user_id)
WHERE day >= valid_from
