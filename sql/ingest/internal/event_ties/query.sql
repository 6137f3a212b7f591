{% import 'macros/ingest.sql' as ingest with context %}
{% import 'macros/ties.sql' as ties with context %}
WITH owned AS NOT MATERIALIZED (FROM {{ ingest.standing(ingest.owned_events('landed_events', 'claimed_events')) }}),
recent AS NOT MATERIALIZED (FROM {{ ingest.in_utc('owned', since) }}),
-- An event may be sent again with a later time.
earlier_ids AS (
    SELECT user_id, id_hash FROM owned
    WHERE day < {{ since }} - 1 AND {{ since }} > DATE '1900-01-01'
        -- As a plain IN, DuckDB may build its hash table of all the old ids instead of the few new ones.
        AND (id_hash IN (SELECT id_hash FROM owned WHERE day >= {{ since }} - 1 AND id_hash IS NOT NULL)) IS TRUE
)
FROM ({{ ties.ties('recent', config.ingest.kinds.events, 'earlier_ids') }})
