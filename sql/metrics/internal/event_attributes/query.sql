WITH combinations AS (
    SELECT user_id, day, is_passive, segment, attributes, max(ts) AS ts
    FROM events
    WHERE day >= {{ since }} AND (segment IS NOT NULL OR cardinality(attributes) > 0)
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
