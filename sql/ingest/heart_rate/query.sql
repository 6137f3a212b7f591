{% import 'macros/ingest.sql' as ingest with context %}
SELECT user_id, ts, day, tiebreak, bpm, device_id, ts + to_seconds(seconds) AS ended_at
FROM {{ ingest.kept('landed_heart_rate', 'record_ties') }}
