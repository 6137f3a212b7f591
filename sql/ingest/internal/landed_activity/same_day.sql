-- Two rows of one file that differ, though they are for the same user, day and device.
SELECT file_id, min(line), max(line)
FROM landed_activity
WHERE file_id IN {{ files }}
GROUP BY file_id, part, user_id, day, device_id
HAVING bool_or(moderate_minutes > 0 OR vigorous_minutes > 0 OR steps > 0)
    AND count(DISTINCT (moderate_minutes, vigorous_minutes, steps, variant)) > 1
ORDER BY ALL
LIMIT 1
