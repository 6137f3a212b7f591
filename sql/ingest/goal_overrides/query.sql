{% import 'macros/ingest.sql' as ingest with context %}
SELECT DISTINCT user_id, day, action, max_met_minutes, walking_only IS TRUE AS walking_only, until, note
FROM {{ ingest.statements('landed_goal_overrides', 'day', day.min, day.max) }}
QUALIFY rank() OVER (PARTITION BY user_id, day, action ORDER BY as_of DESC, file_id DESC) = 1
