{% from "macros/exercise.sql" import restricted, restrictions_day %}
{% set weeks %}(FROM goals, {{ restrictions_day(day) }}){% endset %}
WITH planned AS (
    SELECT
        user_id,
        week_start,
        walking_only,
        least(limit_met_minutes, goal_met_minutes) AS allowed,
        goal_met_minutes,
        unnest(workouts, recursive := true)
    FROM ({{ restricted(weeks, "goal_restrictions", "judged_on" | safe) }})
)

SELECT
    user_id,
    week_start,
    day,
    ceil(met_minutes * allowed / goal_met_minutes) AS met_minutes,
    ceil(walking_minutes * allowed / goal_met_minutes) AS walking_minutes,
    CASE WHEN NOT walking_only THEN ceil(running_minutes * allowed / goal_met_minutes) END AS running_minutes
FROM planned
WHERE NOT EXISTS (
    FROM goal_restrictions AS pauses
    WHERE pauses.user_id = planned.user_id AND pause_reason IS NOT NULL AND day BETWEEN first_day AND last_day
)
