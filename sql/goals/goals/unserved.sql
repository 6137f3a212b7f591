-- How many of those seen of late can have no goal, by cause.
WITH seen AS (
    SELECT
        user_id,
        count(met_minutes) = 0 AND NOT bool_or(implausible) AS unmeasured,
        count(wear_minutes) > 0 AS has_heart_rate,
        max(steps) > 0 AS has_steps
    FROM activity_daily
    WHERE day > {{ day }} - {{ 7 * config.goals.inactive_after_weeks }}
    GROUP BY user_id
)

SELECT
    (
        SELECT count(DISTINCT user_id)
        FROM activity_daily
        WHERE wear_minutes IS NOT NULL AND met_minutes IS NULL AND NOT implausible
            AND day > {{ day }} - {{ 7 * config.goals.inactive_after_weeks }}
    ) AS without_age,
    (SELECT count(*) FROM seen WHERE unmeasured AND has_steps AND NOT has_heart_rate) AS step_totals_only,
    (
        SELECT count(DISTINCT user_id)
        FROM goal_restrictions
        WHERE pause_reason = 'under_age'
            AND user_id IN (SELECT user_id FROM seen UNION SELECT user_id FROM users WHERE programme_start IS NOT NULL)
    ) AS under_age
