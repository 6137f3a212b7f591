{% import 'macros/ingest.sql' as ingest with context %}
-- Sunday's run issues the next week's goals, so it sees what the app will show then.
SELECT user_id, week_start, arg_max(goal_met_minutes, recency) AS goal_met_minutes
FROM {{ ingest.statements('landed_goals_given', 'week_start', since, day.fromordinal(day.toordinal() + 1)) }}
GROUP BY ALL
