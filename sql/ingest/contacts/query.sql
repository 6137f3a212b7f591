{% import 'macros/ingest.sql' as ingest with context %}
SELECT user_id, ts, day, tiebreak, coalesce(status, 'contacted') AS status, probability, channel, note
FROM {{ ingest.kept('landed_contacts', 'record_ties') }}
