{# The rows that a night reads. They start a day early, since a record can run past midnight. #}
{% macro since_the_eve(since) %}day >= {{ since }} - 1{% endmacro %}

{% macro is_valid(bpm, exercise) %}{{ bpm | safe }} BETWEEN {{ exercise.min_bpm }} AND {{ exercise.max_bpm }}{% endmacro %}

{# From a row of `users` and an age. #}
{% macro max_heart_rate(age, exercise) %}
coalesce(users.max_heart_rate, {{ exercise.max_heart_rate_at_birth }} - {{ age | safe }})
{%- endmacro %}
