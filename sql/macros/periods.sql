{# Calendar days, weeks from Monday, and months. Import `with context`. #}

{% macro start_of(period, date) %}CAST(date_trunc({{ period }}, {{ date | safe }}) AS DATE){% endmacro %}

{% macro length_of(period) %}INTERVAL 1 {{ period | safe }}{% endmacro %}

{# The start of every period from the one that holds `first_day` to the lake's latest, as a row each. #}
{% macro starts_from(period, first_day) %}
CAST(unnest(generate_series({{ start_of(period, first_day) }}, {{ day }}, {{ length_of(period) }})) AS DATE)
{% endmacro %}

{% macro end_of(period, start) %}CAST({{ start | safe }} + {{ length_of(period) }} AS DATE) - 1{% endmacro %}

{# Each (breakdown, segment, period_start) with so many unobserved days that its figures cannot be compared. #}
{% macro unobserved_periods(active_users, period, first_day) %}
SELECT breakdown, segment, {{ start_of(period, "day") }} AS period_start
FROM {{ active_users | name }}
WHERE day >= {{ first_day | safe }}
GROUP BY ALL
HAVING count_if(NOT observed) > {{ config.comparisons.max_unobserved_days }} * count(*)
{% endmacro %}
