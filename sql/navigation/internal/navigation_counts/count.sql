{% from "macros/breakdowns.sql" import with_cell %}
{% from "macros/navigation.sql" import steps_of %}

WITH classified AS (
    SELECT user_id, day, cluster_id, screens, screen_seconds
    FROM (FROM sessions WHERE day >= {{ since }})
    JOIN (SELECT session_id, cluster_id FROM session_clusters WHERE day >= {{ since }}) USING (session_id)
),

paths AS MATERIALIZED (
    SELECT * EXCLUDE (user_id) REPLACE (if(day >= {{ daily_from }}, day, day - (dayofmonth(day) - 1)::INTEGER) AS day)
    FROM ({{ with_cell("classified", "memberships") }})
)

SELECT
    {{ shard }} AS shard, day, cell, cluster_id, from_screen, to_screen,
    count(*) AS n,
    sum((seconds::DOUBLE * 1000)::BIGINT) AS milliseconds
FROM ({{ steps_of("paths", "day, cell, cluster_id") }})
GROUP BY ALL
