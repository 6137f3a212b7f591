{% import 'macros/ingest.sql' as ingest with context %}
SELECT user_id, ts, day, tiebreak, steps, device_id, ts + to_seconds(coalesce(seconds, 60)) AS ended_at
FROM {{ ingest.kept('landed_steps', 'record_ties') }}
