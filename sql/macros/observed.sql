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
