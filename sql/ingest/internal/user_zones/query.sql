{% import 'macros/ingest.sql' as ingest with context %}
WITH moves AS (
    SELECT
        user_id, value AS timezone, valid_from,
        -- The move is at the later of the two zones' midnights, so the user's days never run backwards.
        timezone('UTC', greatest(
            timezone(value, CAST(valid_from AS TIMESTAMP)),
            timezone(lag(value) OVER (PARTITION BY user_id ORDER BY valid_from), CAST(valid_from AS TIMESTAMP))
        )) AS from_ts
    FROM user_statements
    WHERE attribute = 'timezone'
)
SELECT
    *,
    lead(valid_from, 1, DATE '9999-01-01') OVER by_age AS valid_until,
    lead(from_ts, 1, TIMESTAMP '9999-01-01') OVER by_age AS until_ts
FROM moves JOIN {{ ingest.offsets('moves') }} USING (timezone)
WINDOW by_age AS (PARTITION BY user_id ORDER BY valid_from)
QUALIFY timezone <> {{ config.timezone }}
