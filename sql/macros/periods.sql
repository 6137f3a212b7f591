{# Calendar days, weeks from Monday, and months. Import `with context`. #}

{% macro start_of(period, date) %}CAST(date_trunc({{ period }}, {{ date | safe }}) AS DATE){% endmacro %}

{% macro length_of(period) %}INTERVAL 1 {{ period | safe }}{% endmacro %}

{# The start of every period from the one that holds `first_day` to the lake's latest, as a row each. #}
{% macro starts_from(period, first_day) %}
CAST(unnest(generate_series({{ start_of(period, first_day) }}, {{ day }}, {{ length_of(period) }})) AS DATE)
{% endmacro %}

{# Whether a row of logins is its user's first in the period, which counts distinct users without a DISTINCT. #}
{% macro first_login_in(period) %}(gap_days IS NULL OR day - gap_days < {{ start_of(period, "day") }}){% endmacro %}

{% macro is_over(period, start) %}{{ start | safe }} + {{ length_of(period) }} <= {{ day }} + 1{% endmacro %}
