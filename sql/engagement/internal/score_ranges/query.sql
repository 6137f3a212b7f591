{% from "macros/score.sql" import running_ranges %}
{% from "macros/standings.sql" import on_the_day, standings_on_run_days with context %}
{% set components = config.engagement.score.items() | rejectattr("1", "eq", "endo") | list %}

{% if components %}
WITH today AS (
    SELECT
        day,
        segment,
        {% for metric, angle in components %}
        {% for aggregate in ("min", "max") %}
        {{ aggregate | safe }}({{ on_the_day(metric) }})
            {% if angle == "snp" %} FILTER (days_since_login <= {{ config.engagement.max_gap_days }}) {% endif %}
            AS {{ "%s_%s" | format(aggregate, metric) | name }},
        {% endfor %}
        {% endfor %}
    FROM ({{ standings_on_run_days() }})
    JOIN user_segments USING (user_id)
    GROUP BY day, segment
),

past AS (
    {{ running_ranges("user_daily JOIN user_segments USING (user_id)", "segment", components | map("first") | list) }}
)

SELECT
    today.day,
    today.segment,
    [
        {% for metric, angle in components %}
        least({{ ("min_" + metric) | name }} {% if angle == "exo" %}, low_{{ loop.index }} {% endif %}),
        {% endfor %}
    ] AS lows,
    [
        {% for metric, angle in components %}
        greatest({{ ("max_" + metric) | name }} {% if angle == "exo" %}, high_{{ loop.index }} {% endif %}),
        {% endfor %}
    ] AS highs
FROM today
ASOF JOIN past ON today.segment = past.segment AND today.day >= past.day
{% else %}
FROM score_ranges WHERE false
{% endif %}
