{% from "macros/exercise.sql" import goals_shown, programmes, with_goal_in_force %}
WITH shown AS ({{ goals_shown("goals", "goals_given") }}),

weeks AS (
    FROM (
        SELECT user_id, week_start FROM exercise_weeks WHERE recorded OR answers > 0 OR external_factor
        UNION
        SELECT user_id, week_start FROM goals
        UNION
        SELECT user_id, week_start FROM goals_given
    )
    LEFT JOIN exercise_weeks USING (user_id, week_start)
),

judged AS (
    SELECT
        *,
        week_start + 6 <= {{ day }} AS finished,
        CASE
            WHEN goal_met_minutes IS NULL OR pause_reason IS NOT NULL THEN NULL
            WHEN met_minutes >= goal_met_minutes THEN 'met'
            WHEN week_start + 6 > {{ day }} THEN NULL
            WHEN fully_observed AND NOT paused THEN 'missed'
            ELSE 'unknown'
        END AS outcome
    FROM ({{ with_goal_in_force("weeks", "shown", "goal_restrictions", day) }})
)

SELECT
    user_id,
    week_start,
    CASE WHEN week_start >= first_week THEN (week_start - first_week) // 7 + 1 END AS programme_week,
    finished,
    moderate_minutes,
    vigorous_minutes,
    met_minutes,
    coalesce(days_with_data, 0) AS days_with_data,
    self_efficacy,
    coalesce(answers, 0) AS answers,
    coalesce(external_factor, false) AS external_factor,
    goal_met_minutes,
    goal_source,
    met_minutes / nullif(goal_met_minutes, 0) AS progress,
    nullif(outcome, 'unknown') = 'met' AS goal_met,
    outcome,
    finished AND coalesce(fully_observed, false) AS fully_observed,
    coalesce(implausible, false) AS implausible,
    paused,
    steps
FROM judged
LEFT JOIN ({{ programmes("exercise_weeks", "users") }}) USING (user_id)
