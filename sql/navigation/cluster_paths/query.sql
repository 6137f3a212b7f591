{% from "macros/navigation.sql" import escaped, in_window %}
WITH sampled AS MATERIALIZED (
    SELECT
        row_number() OVER () AS id,
        cluster_id,
        count(*) AS n,
        {% if config.navigation.collapse_repeats %}
        list_filter(screens, lambda screen, i: i = 1 OR screen <> screens[i - 1]) AS visits
        {% else %}
        screens AS visits
        {% endif %}
    FROM navigation_sample
    WHERE {{ in_window(config, day) }}
    GROUP BY cluster_id, screens
),
views AS (SELECT id, unnest(visits) AS screen, generate_subscripts(visits, 1) AS position FROM sampled),
named AS (
    SELECT id, list(coalesce(kept.name, '(other)') ORDER BY position) AS path
    FROM views
    LEFT JOIN (SELECT DISTINCT to_screen AS name FROM cluster_transitions) AS kept ON kept.name = {{ escaped("screen") }}
    GROUP BY id
),
paths AS (
    SELECT cluster_id, coalesce(path, []) AS path, sum(n) AS n_sampled FROM sampled LEFT JOIN named USING (id) GROUP BY ALL
)
SELECT
    *,
    row_number() OVER (PARTITION BY cluster_id ORDER BY n_sampled DESC, len(path), path) AS rank,
    n_sampled / sum(n_sampled) OVER (PARTITION BY cluster_id) AS share
FROM paths
ORDER BY cluster_id, rank
