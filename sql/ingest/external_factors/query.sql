{% import 'macros/ingest.sql' as ingest with context %}
SELECT DISTINCT user_id, day, factor FROM {{ ingest.statements('landed_external_factors', 'day', since, day) }}
