-- `classified` is one shard's sessions with their clusters. Lists are unnested side by side, and NULL pads the shorter.
WITH steps AS (
    SELECT
        if(day >= {{ daily_from }}, day, day - (dayofmonth(day) - 1)::INTEGER) AS day,
        segment,
        cluster_id,
        unnest(list_prepend(NULL, screens)) AS from_screen,
        unnest(screens) AS to_screen,
        unnest(list_prepend(NULL, screen_seconds)) AS seconds
    FROM classified
    JOIN user_segments USING (user_id)
)
SELECT
    {{ shard }} AS shard, day, segment, cluster_id, from_screen, to_screen,
    count(*) AS n,
    sum((seconds::DOUBLE * 1000)::BIGINT) AS milliseconds
FROM steps
GROUP BY ALL
