{% from "macros/gaps.sql" import with_gap_indicators with context %}
{% from "macros/observed.sql" import spells_by_user, unobserved_days %}
{% from "macros/score.sql" import running_ranges %}
{% from "macros/standings.sql" import on_the_day, standings_on_run_days with context %}
{% set settings = config.engagement %}
{% set own = settings.score.items() | selectattr("1", "eq", "endo") | map("first") | list %}
{% set shared = settings.score | reject("in", own) | list %}

{% macro scaled(value, low, high) %}
coalesce(({{ value }} - {{ low }}) / nullif({{ high }} - {{ low }}, 0), CAST({{ value }} > 0 AS DOUBLE))
{% endmacro %}

WITH standings AS (
    SELECT
        user_id,
        day,
        greatest(last_login, (SELECT min(day) FROM run_days)) AS range_day,
        days_since_login,
        gap_days,
        login_days,
        {% for metric in own + shared %}
        CAST({{ on_the_day(metric) }} AS DOUBLE) AS value_{{ loop.index }},
        {% endfor %}
    FROM ({{ standings_on_run_days(within_days=settings.max_gap_days) }})
),

own_ranges AS ({{ running_ranges("user_daily SEMI JOIN standings USING (user_id)", "user_id", own) }}),

components AS (
    SELECT
        standing.*,
        {% for metric in own + shared %}
        {% set value %}value_{{ loop.index }}{% endset %}
        {% if metric in own %}
        {% set low %}least({{ value }}, low_{{ loop.index }}){% endset %}
        {% set high %}greatest({{ value }}, high_{{ loop.index }}){% endset %}
        {% else %}
        {% set low %}lows[{{ shared.index(metric) + 1 }}]{% endset %}
        {% set high %}highs[{{ shared.index(metric) + 1 }}]{% endset %}
        {% endif %}
        {{ scaled(value, low, high) }} AS scaled_{{ loop.index }},
        {% endfor %}
    FROM ({{ with_gap_indicators("standings") }}) AS standing
    {% if own %}
    JOIN own_ranges ON standing.user_id = own_ranges.user_id AND range_day = own_ranges.day
    {% endif %}
    {% if shared %}
    JOIN score_ranges ON standing.segment = score_ranges.segment AND standing.day = score_ranges.day
    {% endif %}
)

SELECT
    *,
    endo_days AS personal_churn_days,
    days_since_login - {{ unobserved_days("day - CAST(days_since_login AS INTEGER)", "day") }} AS observed_silent_days,
    0 {% for _ in settings.score %} + 1 / nullif(scaled_{{ loop.index }}, 0) {% endfor %} AS reciprocals,
    coalesce({{ settings.score | length }} / reciprocals, 0) AS engagement_score,
    engagement_score < {{ settings.low_score }} AS low_score
FROM components
LEFT JOIN ({{ spells_by_user("unobserved_spells") }}) USING (user_id)
