{% from "activity_daily/macros.sql" import since_the_eve %}
SELECT DISTINCT coalesce(intensity, ''), coalesce(activity, '')
FROM recorded_workouts
WHERE {{ since_the_eve(since) }}
