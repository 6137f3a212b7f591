{% from "macros/breakdowns.sql" import by_breakdown %}
{% from "macros/navigation.sql" import in_window, named_steps %}
WITH counts AS (
    SELECT cell, cluster_id, from_screen, to_screen, sum(n) AS n, sum(milliseconds) AS milliseconds
    FROM navigation_counts
    WHERE {{ in_window(config, day) }}
    GROUP BY ALL
),
named AS ({{ named_steps("counts", config) }})
SELECT
    breakdown, segment, cluster_id, from_screen, to_screen,
    sum(if(is_step, n, 0)) AS n,
    sum(if(milliseconds IS NULL, 0, n)) AS timed_views,
    sum(milliseconds) AS milliseconds
FROM ({{ by_breakdown("named", "breakdown_groups") }})
GROUP BY ALL
