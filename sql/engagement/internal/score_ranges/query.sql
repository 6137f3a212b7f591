{% from "macros/breakdowns.sql" import as_of %}
{% from "macros/gaps.sql" import segments_with_history with context %}
{% from "macros/score.sql" import running_ranges %}
{% from "macros/standings.sql" import on_the_day, standings_on_run_days with context %}
{% set settings = config.engagement %}
{% set components = settings.score.items() | rejectattr("1", "eq", "endo") | list %}

{% if components %}
WITH standings AS (SELECT * EXCLUDE (segment) FROM ({{ standings_on_run_days("observed_logins") }})),

today AS (
    SELECT
        day,
        coalesce(placed.segment, 'all') AS segment,
        count_if(days_since_login <= {{ settings.max_gap_days }}) AS recent_users,
        {% for metric, angle in components %}
        {% for aggregate in ("min", "max") %}
        {{ aggregate | safe }}({{ on_the_day(metric) }})
            {% if angle == "snp" %} FILTER (days_since_login <= {{ settings.max_gap_days }}) {% endif %}
            AS {{ "%s_%s" | format(aggregate, metric) | name }},
        {% endfor %}
        {% endfor %}
    FROM ({{ as_of("standings", "segment_history", "segment") }}) AS placed
    GROUP BY day, ROLLUP (placed.segment)
),

in_segment_and_all AS (SELECT * REPLACE (unnest([segment, 'all']) AS segment) FROM observed_logins),

past AS ({{ running_ranges("in_segment_and_all", "segment", components | map("first") | list) }}),

own AS (
    SELECT
        today.day,
        today.segment,
        recent_users >= {{ settings.min_reference_users }} AS has_own_snp,
        (today.segment, today.day) IN (SELECT (segment, day) FROM ({{ segments_with_history("gap_counts") }})) AS has_own_exo,
        {% for metric, angle in components %}
        least({{ ("min_" + metric) | name }} {% if angle == "exo" %}, low_{{ loop.index }} {% endif %}) AS low_{{ loop.index }},
        greatest({{ ("max_" + metric) | name }} {% if angle == "exo" %}, high_{{ loop.index }} {% endif %}) AS high_{{ loop.index }},
        {% endfor %}
    FROM today
    ASOF LEFT JOIN past ON today.segment = past.segment AND today.day >= past.day
)

SELECT
    day,
    own.segment,
    {% for bound in ("low", "high") %}
    [
        {% for _, angle in components %}
        {% set column %}{{ bound | safe }}_{{ loop.index }}{% endset %}
        if(own.has_own_{{ angle | safe }}, own.{{ column }}, everyone.{{ column }}),
        {% endfor %}
    ] AS {{ bound | safe }}s,
    {% endfor %}
FROM own JOIN (FROM own WHERE segment = 'all') AS everyone USING (day)
{% else %}
FROM score_ranges WHERE false
{% endif %}
