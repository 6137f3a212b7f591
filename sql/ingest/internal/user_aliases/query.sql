{% import 'macros/ingest.sql' as ingest with context %}
WITH RECURSIVE stated AS (
    SELECT user_id, alias, min(ts) AS ts, bool_or(event IN ('$merge', '$merge_dangerously')) AS is_forced
    FROM {{ ingest.standing('landed_events') }}
    WHERE alias IS NOT NULL AND alias <> user_id AND day <= {{ day }}
    GROUP BY ALL
),
-- A server may name the two ids in either order. The person is the one who is not known to be anonymous.
links AS (
    SELECT
        CASE WHEN is_reversed THEN alias ELSE user_id END AS user_id,
        CASE WHEN is_reversed THEN user_id ELSE alias END AS alias,
        ts, is_forced
    FROM (
        SELECT *, user_id NOT IN (SELECT user_id FROM known_users) AND (
            alias IN (SELECT user_id FROM known_users)
            OR user_id IN (SELECT device_id FROM landed_anonymous_events SEMI JOIN stated ON device_id = stated.user_id)
        ) AS is_reversed
        FROM stated
    )
),
-- An id is merged once. Unless forced, it is not merged at all once others have been merged into it: that would make
-- one of two people.
accepted AS (
    SELECT alias, arg_min(user_id, (NOT is_forced, ts, user_id)) AS user_id
    FROM links LEFT JOIN (SELECT user_id AS alias, min(ts) AS identified_at FROM links GROUP BY ALL) USING (alias)
    WHERE is_forced OR identified_at IS NULL OR ts < identified_at
    GROUP BY alias
),
chains AS (
    SELECT alias, user_id, [alias] AS passed FROM accepted
    UNION ALL
    SELECT chains.alias, accepted.user_id, list_append(passed, chains.user_id)
    FROM chains JOIN accepted ON accepted.alias = chains.user_id
    WHERE NOT list_contains(passed, chains.user_id)
)
SELECT alias, user_id FROM chains WHERE user_id NOT IN (SELECT alias FROM accepted)
