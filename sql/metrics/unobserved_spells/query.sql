WITH user_days_with_data AS (
    SELECT 'events' AS kind, user_id, day FROM user_daily
    UNION SELECT 'heart_rate', user_id, day FROM heart_rate
    UNION SELECT 'activity', user_id, day FROM activity_summaries
),

hidden AS (
    SELECT DISTINCT if(kind = 'events', kind, 'exercise') AS feed, user_id, day
    FROM (SELECT kind, user_id, min(day) AS first_seen FROM user_days_with_data GROUP BY ALL)
    JOIN feed_health USING (kind)
    ANTI JOIN user_days_with_data USING (kind, user_id, day)
    WHERE status IN ('low', 'silent') AND day > first_seen
)

SELECT feed, user_id, min(day) AS first_day, max(day) AS last_day
FROM (SELECT *, day - CAST(row_number() OVER (PARTITION BY feed, user_id ORDER BY day) AS INTEGER) AS spell FROM hidden)
GROUP BY feed, user_id, spell
