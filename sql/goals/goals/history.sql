{% from "macros/exercise.sql" import goals_shown, with_goal_in_force %}
-- The opening weeks and the latest weeks of some of `people`, counted from 0. Someone whose programme is just
-- starting gets week -1, which brings along any goal that they were shown before it.
WITH chosen AS (FROM people WHERE {{ which_people | safe }}),

numbered AS (
    SELECT
        person,
        user_id,
        first_week,
        unnest(list_distinct(
            range(least(finished_weeks, {{ opening_weeks }}))
            || range(greatest(finished_weeks - {{ config.goals.history_weeks }}, 0), finished_weeks)
            || [finished_weeks - 1]
        )) AS week,
    FROM chosen
),

weeks AS (SELECT *, first_week + CAST(7 * week AS INTEGER) AS week_start FROM numbered),

shown AS (FROM ({{ goals_shown("goals", "goals_given") }}) SEMI JOIN chosen USING (user_id))

SELECT
    person,
    week,
    CAST(goal_met_minutes AS DOUBLE) AS goal,
    met_minutes,
    self_efficacy,
    coalesce(external_factor, false) AS hindered,
    coalesce(paused OR feed_down OR implausible OR (met_minutes IS NOT NULL AND NOT fully_observed), false) AS partial
FROM ({{ with_goal_in_force("weeks", "shown", "goal_restrictions", day) }})
LEFT JOIN exercise_weeks USING (user_id, week_start)
