{% from "macros/event_filters.sql" import matches %}

{# Whether a row of `events` is this step. A passive event is one only where the step asks for events by name. #}
{% macro is_step(step) %}({{ matches(step) }} {% if not step.event %} AND is_passive IS NOT TRUE {% endif %}){% endmacro %}

{# The configured steps, as rows of (funnel, step, step_name). #}
{% macro configured_steps(funnels) %}
SELECT '' AS funnel, 0 AS step, '' AS step_name WHERE false
{% for name, funnel in funnels.items() %}
{% for step in funnel.steps %} UNION ALL SELECT {{ name }}, {{ loop.index }}, {{ step.label }} {% endfor %}
{% endfor %}
{% endmacro %}

{# In a SELECT list, the shares of `users` that come from the first step and from the one before, over a window. #}
{% macro conversions(window) %}
users / nullif(first_value(users) OVER {{ window | name }}, 0) AS conversion,
users / nullif(lag(users) OVER {{ window | name }}, 0) AS step_conversion
{% endmacro %}
