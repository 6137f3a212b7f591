WITH said AS (
    SELECT
        user_id, as_of, file_id, part, line, stated_on,
        unnest([{'key': 'segment', 'value': segment}, {'key': 'timezone', 'value': timezone}] || coalesce(map_entries(attributes), [])) AS pair
    FROM landed_users SEMI JOIN known_users USING (user_id)
),
by_file AS (
    SELECT user_id, pair.key AS attribute, as_of, file_id, stated_on, arg_max(pair.value, (part, line)) AS value
    FROM said WHERE pair.value IS NOT NULL
    GROUP BY ALL
),
-- A value never starts later than the one that follows it.
dated AS (
    SELECT *, CASE WHEN row_number() OVER by_age = 1 THEN DATE '1900-01-01'
        ELSE min(stated_on) OVER (by_age ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) END AS valid_from
    FROM by_file
    WINDOW by_age AS (PARTITION BY user_id, attribute ORDER BY as_of, file_id)
)
SELECT *
FROM (SELECT user_id, attribute, valid_from, arg_max(value, (as_of, file_id)) AS value FROM dated GROUP BY ALL)
QUALIFY value IS DISTINCT FROM lag(value) OVER (PARTITION BY user_id, attribute ORDER BY valid_from)
