{% set limits = config.feed.automated %}

WITH suspect_days AS (
    SELECT
        user_id,
        day,
        day - lifetime_days AS first_day,
        actions,
        CASE
            WHEN actions > {{ limits.max_actions }} THEN 'volume'
            -- Rows that all share one time, such as the lines of an order, have no pace.
            WHEN actions >= {{ limits.burst_actions }}
                AND connection_seconds > 0
                AND connection_seconds < actions * {{ limits.min_seconds_apart }} THEN 'rate'
            WHEN connection_seconds > {{ limits.max_hours }} * 3600 AND connection_seconds <= actions * 900
                THEN 'round_the_clock'
        END AS reason
    FROM user_daily
    WHERE reason IS NOT NULL AND NOT list_contains(CAST({{ limits.people }} AS VARCHAR[]), user_id)
),

-- Where everyone logs this much, the app is talkative and its users are people.
usual AS (
    SELECT quantile_disc(actions, 0.5) AS actions FROM (SELECT max(actions) AS actions FROM user_daily GROUP BY user_id)
)

SELECT user_id, arg_min(reason, day) AS reason, min(day) AS noticed_on, min(first_day) AS first_day
FROM suspect_days
WHERE actions >= {{ limits.times_usual }} * (SELECT actions FROM usual)
GROUP BY user_id
