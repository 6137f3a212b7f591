-- A session's draw is its fixed place between 0 and 1, and the sample is the sessions with the lowest.
FROM (
    SELECT day, draw, fold, screens FROM published.navigation_sample WHERE day < {{ since }} AND day >= {{ first }}
    UNION ALL
    SELECT day, hash(session_id) / 2 ** 64 AS draw, hash(user_id) % {{ folds }} AS fold, screens
    FROM sessions ANTI JOIN automated_users USING (user_id)
    WHERE day >= {{ since }} AND day >= {{ first }} AND draw < {{ rate }}
)
ORDER BY draw, day, screens
LIMIT {{ config.navigation.clusters.sample_size }}
