{% import 'macros/ingest.sql' as ingest with context %}

{# For each of the devices and each moment from the day `first`, who was logged in there, up to the run's day. #}
{% macro logins(first, devices) %}
(
    SELECT device_id, ts, min(user_id) AS user_id
    FROM {{ ingest.placed(ingest.standing('landed_events'), first) }}
    WHERE day <= {{ day }} AND device_id IN ({{ devices | safe }})
    GROUP BY ALL
)
{% endmacro %}
