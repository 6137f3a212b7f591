{% from "macros/event_filters.sql" import matches %}
{% set finish = config.alerts.completed_when %}

SELECT DISTINCT user_id, day FROM events WHERE day >= {{ since }} AND {{ matches(finish) if finish else false }}
