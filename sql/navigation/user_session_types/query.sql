{% from "macros/navigation.sql" import in_window %}
SELECT user_id, cluster_id, count(*) AS n_sessions, n_sessions / sum(n_sessions) OVER (PARTITION BY user_id) AS share
FROM session_clusters
WHERE {{ in_window(config, day) }}
GROUP BY user_id, cluster_id
