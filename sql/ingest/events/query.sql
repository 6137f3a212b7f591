{% import 'macros/ingest.sql' as ingest with context %}
{% import 'macros/passive.sql' as passive with context %}
WITH owned AS NOT MATERIALIZED (FROM {{ ingest.owned_events('landed_events', 'claimed_events') }}),
-- The rules are patterns, so they are tried once for each name and not for each row.
names AS MATERIALIZED (
    SELECT
        hash(name, file_id, sent_by_server) AS said,
        {{ passive.is_passive('name', 'preset', 'sent_by_server') }} AS is_passive,
        {{ passive.is_uninstall('name') }} AS is_uninstall
    FROM (SELECT DISTINCT coalesce(event, screen) AS name, file_id, sent_by_server FROM owned WHERE day >= {{ since }} - 1)
    JOIN source_files USING (file_id)
)
SELECT
    user_id, ts, day, screen, event, source_session_id, segment, properties, attributes, source, tiebreak,
    said IN (SELECT CASE WHEN is_passive THEN said ELSE 0 END FROM names) AS is_passive,
    said IN (SELECT CASE WHEN is_uninstall THEN said ELSE 0 END FROM names) AS is_uninstall
FROM (SELECT *, hash(coalesce(event, screen), file_id, sent_by_server) AS said FROM {{ ingest.kept('owned', 'event_ties') }})
JOIN source_files USING (file_id)
