{% from "macros/exercise.sql" import goals_shown, weekly_totals %}
{% set chosen = "user_id IN (SELECT user_id FROM chosen)" %}
-- The opening weeks and the latest weeks of some of `people`, counted from 0. Someone whose programme is just
-- starting gets week -1, which brings along any goal that they were shown before it.
WITH chosen AS (FROM people WHERE {{ which_people | safe }}),

weeks AS (
    SELECT
        *,
        unnest(list_distinct(
            range(least(finished_weeks, {{ opening_weeks }}))
            || range(greatest(finished_weeks - {{ config.goals.history_weeks }}, 0), finished_weeks)
            || [finished_weeks - 1]
        )) AS week,
    FROM (SELECT person, user_id, first_week, finished_weeks, ill FROM chosen)
)

SELECT
    person,
    week,
    CAST(goal_met_minutes AS DOUBLE) AS goal,
    met_minutes,
    self_efficacy,
    coalesce(external_factor, false) AS hindered,
    ill
FROM (SELECT *, first_week + CAST(7 * week AS INTEGER) AS week_start FROM weeks)
LEFT JOIN ({{ weekly_totals(chosen) }}) USING (user_id, week_start)
-- A goal stands until another replaces it.
ASOF LEFT JOIN (FROM ({{ goals_shown() }}) WHERE {{ chosen | safe }}) USING (user_id, week_start)
