{% from "macros/feed_parts.sql" import in_each_part %}

WITH new_days AS NOT MATERIALIZED (FROM feed_days WHERE day >= {{ since }}),

visits AS (
    SELECT kind, user_id, day, n_rows, 0 AS gap_days, day AS placed_on, source, habit FROM new_days
    UNION ALL
    SELECT
        visit.kind,
        visit.user_id,
        visit.day,
        visit.n_rows,
        least(visit.day - previous.day, {{ config.feed.longest_gap_days }}),
        previous.day,
        previous.source,
        previous.habit
    FROM feed_days AS previous
    JOIN new_days AS visit
        ON visit.kind = previous.kind AND visit.user_id = previous.user_id AND visit.previous_day = previous.day
)

SELECT {{ shard }} AS shard, kind, attribute, value, day, habit, gap_days, count(*) AS n_users, sum(n_rows) AS n_rows
FROM ({{ in_each_part("visits", "user_attributes", "placed_on") }})
GROUP BY ALL
