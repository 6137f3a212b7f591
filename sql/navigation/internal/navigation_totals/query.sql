{% from "macros/navigation.sql" import by_segment, in_window, named_steps %}
WITH counts AS (
    SELECT segment, cluster_id, from_screen, to_screen, sum(n) AS n, sum(milliseconds) AS milliseconds
    FROM navigation_counts
    WHERE {{ in_window(config, day) }}
    GROUP BY ALL
),
named AS ({{ named_steps("counts", config) }})
SELECT
    segment, cluster_id, from_screen, to_screen,
    sum(if(is_step, n, 0)) AS n,
    sum(if(milliseconds IS NULL, 0, n)) AS timed_views,
    sum(milliseconds) AS milliseconds
FROM ({{ by_segment("named") }})
GROUP BY ALL
