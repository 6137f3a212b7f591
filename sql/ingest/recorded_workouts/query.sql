{% import 'macros/ingest.sql' as ingest with context %}
SELECT user_id, ts, day, tiebreak, minutes, activity, intensity, bpm, device_id,
    ts + to_seconds(coalesce(seconds, 60 * minutes)) AS ended_at
FROM {{ ingest.kept('landed_workouts', 'record_ties') }}
