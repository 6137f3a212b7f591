{% from "macros/gaps.sql" import placed_on_run_days, with_gap_indicators with context %}
{% from "macros/score.sql" import running_ranges %}
{% from "macros/standings.sql" import on_the_day with context %}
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
        segment,
        days_since_login,
        observed_silent_days,
        is_observed,
        current_gap_days,
        gap_days,
        login_days,
        {% for metric in own + shared %}
        CAST({{ on_the_day(metric) }} AS DOUBLE) AS value_{{ loop.index }},
        {% endfor %}
    FROM ({{ placed_on_run_days("observed_logins", "unobserved_spells", "segment_history") }})
),

own_ranges AS ({{ running_ranges("observed_logins SEMI JOIN standings USING (user_id)", "user_id", own) }}),

login_references AS (FROM gap_references SEMI JOIN run_days USING (day) WHERE activity = 'login'),

weak_days AS (
    SELECT DISTINCT user_id, day, true AS is_weak FROM metric_indicators SEMI JOIN run_days USING (day) WHERE flag_endo
),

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
    FROM ({{ with_gap_indicators("standings", "observed_logins", "login_references", ["exo", "snp"]) }}) AS standing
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
    0 {% for _ in settings.score %} + 1 / nullif(scaled_{{ loop.index }}, 0) {% endfor %} AS reciprocals,
    coalesce({{ settings.score | length }} / reciprocals, 0) AS engagement_score,
    -- The score is 0 on every silent day, so by itself it singles out no one.
    engagement_score < {{ settings.low_score }} AND is_observed AND (
        is_weak IS TRUE OR flag_endo AND observed_silent_days < endo_days + {{ settings.low_score_days }}
    ) AS low_score
FROM components
LEFT JOIN weak_days USING (user_id, day)
