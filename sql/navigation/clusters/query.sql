WITH views AS (
    SELECT cluster_id, to_screen AS screen, sum(n) AS n FROM cluster_transitions WHERE to_screen <> '(exit)' GROUP BY ALL
),
-- A screen tells by its term in the divergence of the type's views from everyone's.
telling AS (
    SELECT
        *,
        n / sum(n) OVER (PARTITION BY cluster_id) AS here,
        sum(n) OVER (PARTITION BY screen) / sum(n) OVER () AS everywhere,
        greatest(here * ln(here / everywhere), 0) AS score
    FROM views
),
labels AS (
    SELECT cluster_id, array_to_string(list(screen ORDER BY score DESC, n DESC, screen)[:3], ', ') AS label
    FROM (FROM telling QUALIFY score >= max(score) OVER (PARTITION BY cluster_id) / 4)
    GROUP BY cluster_id
),
sizes AS (
    SELECT cluster_id, sum(n) FILTER (from_screen = '(start)') AS n_sessions, sum(n) / n_sessions - 1 AS mean_screens
    FROM cluster_transitions
    GROUP BY cluster_id
),
typical AS (
    SELECT cluster_id, list(array_to_string(path, ' → ') ORDER BY rank) AS paths
    FROM cluster_paths
    WHERE rank <= 3
    GROUP BY cluster_id
)
SELECT
    sizes.*,
    coalesce(label, 'no screens') AS label,
    n_sessions / sum(n_sessions) OVER () AS share,
    coalesce(paths, []) AS typical_paths
FROM sizes
LEFT JOIN labels USING (cluster_id)
LEFT JOIN typical USING (cluster_id)
ORDER BY cluster_id
