{% from "macros/exercise.sql" import programmes %}
{% set silent_days = 7 * config.goals.inactive_after_weeks %}
-- The people who need a goal for the week. Only the recently active are looked up in the whole history.
WITH candidates AS (
    SELECT user_id FROM activity_daily WHERE day > {{ day }} - {{ silent_days }}
    UNION
    SELECT user_id FROM self_efficacy WHERE day > {{ day }} - {{ silent_days }}
    UNION
    SELECT user_id FROM users WHERE programme_start > {{ day }} - {{ silent_days }} AND in_shard(user_id)
    EXCEPT
    -- With a goal for a later week, this one is past: filling it in could put two steps between neighbours.
    SELECT user_id FROM goals WHERE week_start >= {{ week }}
)

SELECT
    row_number() OVER (ORDER BY user_id) - 1 AS person,
    user_id,
    first_week,
    ({{ week }} - first_week) // 7 AS finished_weeks,
    isodow(greatest({{ day }} + 1, first_day)) AS first_workout_day,
    list_sort(list_distinct(coalesce(training_days, []))) AS training_days,
    user_id IN (
        SELECT user_id
        FROM external_factors
        WHERE day >= {{ week }} - 7
            AND lower(trim(factor)) NOT IN (SELECT lower(unnest(CAST({{ config.goals.non_illness_factors }} AS VARCHAR[]))))
    ) AS ill
FROM ({{ programmes("user_id IN (FROM candidates)") }})
LEFT JOIN users USING (user_id)
WHERE first_week <= {{ week }} AND last_active_day > {{ day }} - {{ silent_days }}
