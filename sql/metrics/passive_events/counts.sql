{% from "macros/paths.sql" import fold_ids %}

WITH by_user AS (
    SELECT day, source, coalesce(event, screen, '') AS name, user_id, count(*) AS n_events, bool_or(is_uninstall) AS removes
    FROM events
    WHERE day >= {{ since }} AND is_passive
    GROUP BY ALL
)

SELECT day, source, event, sum(n_events) AS n_events, count(DISTINCT user_id) AS n_users, bool_or(removes) AS is_uninstall
FROM by_user
JOIN (SELECT name, {{ fold_ids("name", config) }} AS event FROM (SELECT DISTINCT name FROM by_user)) USING (name)
GROUP BY ALL
