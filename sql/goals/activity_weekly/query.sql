{% from "macros/exercise.sql" import goals_shown, programmes, weekly_totals %}
WITH shown AS ({{ goals_shown() }}),

weeks AS (
    FROM ({{ weekly_totals() }})
    FULL JOIN (SELECT user_id, week_start FROM shown) USING (user_id, week_start)
)

SELECT
    weeks.user_id,
    weeks.week_start,
    CASE WHEN weeks.week_start >= first_week THEN (weeks.week_start - first_week) // 7 + 1 END AS programme_week,
    weeks.week_start + 6 <= {{ day }} AS finished,
    moderate_minutes,
    vigorous_minutes,
    met_minutes,
    coalesce(days_with_data, 0) AS days_with_data,
    self_efficacy,
    coalesce(answers, 0) AS answers,
    coalesce(external_factor, false) AS external_factor,
    shown.goal_met_minutes,
    CASE WHEN shown.week_start < weeks.week_start THEN 'standing' ELSE shown.source END AS goal_source,
    met_minutes / nullif(shown.goal_met_minutes, 0) AS progress,
    CASE WHEN finished OR met_minutes >= shown.goal_met_minutes THEN met_minutes >= shown.goal_met_minutes END AS goal_met
FROM weeks
ASOF LEFT JOIN shown ON weeks.user_id = shown.user_id AND weeks.week_start >= shown.week_start
LEFT JOIN ({{ programmes() }}) AS programmes ON weeks.user_id = programmes.user_id
