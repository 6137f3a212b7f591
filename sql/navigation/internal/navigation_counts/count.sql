-- `classified` is one shard's sessions with their clusters.
WITH paths AS NOT MATERIALIZED (
    SELECT
        if(day >= {{ daily_from }}, day, day - (dayofmonth(day) - 1)::INTEGER) AS day,
        segment, cluster_id, screens, screen_seconds
    FROM classified
    JOIN user_segments USING (user_id)
),
steps AS (
    SELECT day, segment, cluster_id, NULL AS from_screen, screens[1] AS to_screen, NULL AS seconds FROM paths
    UNION ALL
    -- Lists are unnested side by side, and the NULL that pads the shorter one is the exit.
    SELECT day, segment, cluster_id, unnest(screens), unnest(screens[2:]), unnest(screen_seconds) FROM paths
)
SELECT
    {{ shard }} AS shard, day, segment, cluster_id, from_screen, to_screen,
    count(*) AS n,
    sum((seconds::DOUBLE * 1000)::BIGINT) AS milliseconds
FROM steps
GROUP BY ALL
