WITH removals AS (
    SELECT user_id, day, max(ts) AS removed_at FROM events WHERE day >= {{ since }} AND is_uninstall GROUP BY ALL
)

SELECT user_id, day
FROM removals
ANTI JOIN (FROM events WHERE day >= {{ since }} AND is_passive IS NOT TRUE) AS later
    ON removals.user_id = later.user_id AND removals.day = later.day AND ts > removed_at
