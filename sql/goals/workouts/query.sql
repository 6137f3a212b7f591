SELECT user_id, week_start, unnest(workouts, recursive := true)
FROM goals
