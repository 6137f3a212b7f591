{% import 'macros/ingest.sql' as ingest with context %}
{% import 'macros/passive.sql' as passive with context %}
WITH owned AS NOT MATERIALIZED (FROM {{ ingest.owned_events('landed_events', 'claimed_events') }}),
-- The rules are patterns, so they are tried once for each name and not for each row.
passive_names AS (
    SELECT *, {{ passive.is_uninstall('name') }} AS is_uninstall
    FROM (
        SELECT DISTINCT coalesce(event, screen, '') AS name, coalesce(preset, '') AS vendor, sent_by_server IS TRUE AS by_server
        FROM owned JOIN source_files USING (file_id) WHERE day >= {{ since }} - 1
    )
    WHERE {{ passive.is_passive('name', 'vendor', 'by_server') }}
)
SELECT
    user_id, ts, day, screen, event, source_session_id, segment, properties, attributes, source, tiebreak,
    passive_names.name IS NOT NULL AS is_passive,
    passive_names.is_uninstall IS TRUE AS is_uninstall
FROM {{ ingest.kept('owned', 'event_ties') }}
JOIN source_files USING (file_id)
LEFT JOIN passive_names
    ON name = coalesce(event, screen, '') AND vendor = coalesce(preset, '') AND by_server = (sent_by_server IS TRUE)
