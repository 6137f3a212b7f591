SELECT *, ts + to_seconds(coalesce(seconds, 60)) AS ended_at FROM landed_steps WHERE day BETWEEN {{ since }} AND {{ day }}
