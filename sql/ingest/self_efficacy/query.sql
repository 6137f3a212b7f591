{% import 'macros/ingest.sql' as ingest with context %}
SELECT user_id, ts, day, tiebreak, question, answer
FROM {{ ingest.kept('landed_self_efficacy', 'record_ties') }}
