{# Counting the days that were not observed. #}

{# Each user's spells of one feed as a list, `unobserved`. LEFT JOIN it USING (user_id). #}
{% macro spells_by_user(spells, feed="events") %}
SELECT user_id, list({first_day: first_day, last_day: last_day}) AS unobserved
FROM {{ spells | safe }}
WHERE feed = {{ feed }}
GROUP BY user_id
{% endmacro %}

{# How many days after `after`, up to and with `through`, are in `unobserved`. Both are SQL expressions. #}
{% macro unobserved_days(after, through) %}
CASE
    WHEN unobserved IS NULL OR {{ through | safe }} <= {{ after | safe }} THEN 0
    ELSE CAST(list_sum([
        greatest(least(spell.last_day, {{ through | safe }}) - greatest(spell.first_day - 1, {{ after | safe }}), 0)
        FOR spell IN unobserved
    ]) AS INTEGER)
END
{% endmacro %}

{# Standings with `observed_silent_days`, `is_observed` and `current_gap_days`. Their `gap_days` must be observed ones. #}
{% macro with_observed_silence(standings, spells) %}
SELECT
    * EXCLUDE (unobserved),
    days_since_login - {{ unobserved_days("last_login", "day") }} AS observed_silent_days,
    {{ unobserved_days("(day - 1)", "day") }} = 0 AS is_observed,
    CASE WHEN days_since_login = 0 THEN gap_days ELSE observed_silent_days + 1 END AS current_gap_days
FROM {{ standings | safe }}
LEFT JOIN ({{ spells_by_user(spells) }}) USING (user_id)
{% endmacro %}
