{# The ranges that the engagement score's components are scaled against. #}

{#
The least or greatest value of a metric from the day after one login through the next, given the later one's row of
`user_daily`. Over silent days a metric only sinks towards zero, so the login day and its eve are the only candidates.
#}
{% macro since_previous_login(extreme, metric) %}
{{ extreme | safe }}(
    {{ metric | name }},
    {% if metric == "weekly_loyalty" %}
    CASE WHEN gap_days > 7 THEN 0 END {# otherwise the eve is no lower than the user's first day, 1/7 #}
    {% elif metric == "loyalty_index" %}
    CASE WHEN gap_days > 1 THEN (login_days - 1) / lifetime_days END
    {% else %}
    CASE WHEN gap_days > 1 THEN 0 END
    {% endif %}
)
{% endmacro %}

{#
`low_N` and `high_N` for the Nth of `metrics`, over all days up to each login, for each value of `owner`.
Logins before the first of `run_days` are folded into a row for that day.
#}
{% macro running_ranges(logins, owner, metrics) %}
SELECT
    {{ owner | name }},
    day,
    {% for metric in metrics %}
    min(min({{ since_previous_login("least", metric) }})) OVER history AS low_{{ loop.index }},
    max(max({{ since_previous_login("greatest", metric) }})) OVER history AS high_{{ loop.index }},
    {% endfor %}
FROM (
    SELECT * REPLACE (greatest(day, (SELECT min(day) FROM run_days)) AS day)
    FROM {{ logins | safe }}
    WHERE day <= (SELECT max(day) FROM run_days)
)
GROUP BY {{ owner | name }}, day
WINDOW history AS (PARTITION BY {{ owner | name }} ORDER BY day ROWS UNBOUNDED PRECEDING)
{% endmacro %}
