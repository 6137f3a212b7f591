SELECT *, ts + to_seconds(coalesce(seconds, 60 * minutes)) AS ended_at FROM landed_workouts WHERE day BETWEEN {{ since }} AND {{ day }}
