WITH described AS NOT MATERIALIZED (
    FROM events WHERE day >= {{ since }} AND (segment IS NOT NULL OR cardinality(attributes) > 0)
),

-- On most days every event says what the day before's did, and hashes show that without unpacking any.
unusual_days AS (
    SELECT user_id, day, min(digest) AS lowest, max(digest) AS highest
    FROM (SELECT user_id, day, hash(is_passive, segment, attributes) AS digest FROM described)
    GROUP BY user_id, day
    WINDOW history AS (PARTITION BY user_id ORDER BY day)
    QUALIFY lowest <> highest OR lag(lowest) OVER history IS DISTINCT FROM lowest OR lag(highest) OVER history <> lowest
),

combinations AS (
    SELECT user_id, day, is_passive, segment, attributes, max(ts) AS ts
    FROM described SEMI JOIN unusual_days USING (user_id, day)
    GROUP BY ALL
),

stated AS (
    SELECT user_id, day, is_passive, ts, 'segment' AS attribute, segment AS value FROM combinations
    UNION ALL
    SELECT user_id, day, is_passive, ts, unnest(map_keys(attributes)), unnest(map_values(attributes)) FROM combinations
),

new_days AS (
    SELECT user_id, attribute, day, max((ts, value))[2] AS value, min(stated.value) <> max(stated.value) AS is_mixed
    FROM stated
    -- A server may assign an arm or a plan, but what it says of the device and the place is about itself.
    WHERE value <> '' AND (is_passive IS NOT TRUE OR attribute NOT IN ('segment', 'platform', 'app_version', 'country'))
    GROUP BY user_id, attribute, day
)

FROM (FROM new_days UNION ALL BY NAME FROM event_attributes SEMI JOIN new_days USING (user_id))
QUALIFY day >= {{ since }}
    AND (is_mixed OR value IS DISTINCT FROM lag(value) OVER (PARTITION BY user_id, attribute ORDER BY day))
