{# Whole years on that day, from a row of `users`. #}
{% macro age_on(day) %}
coalesce(year(age({{ day | safe }}, users.birth_date)), users.age)
{%- endmacro %}

{# Each user's weeks that have any activity, answer or external factor. Rounding hides the order of summing. #}
{% macro weekly_totals(which_rows="true") %}
SELECT
    user_id,
    CAST(date_trunc('week', day) AS DATE) AS week_start,
    round(sum(moderate_minutes), 6) AS moderate_minutes,
    round(sum(vigorous_minutes), 6) AS vigorous_minutes,
    round(sum(met_minutes), 6) AS met_minutes,
    count(met_minutes) AS days_with_data,
    round(avg(answer), 6) AS self_efficacy,
    count(answer) AS answers,
    count(factor) > 0 AS external_factor
FROM (
    SELECT user_id, day, moderate_minutes, vigorous_minutes, met_minutes FROM activity_daily
    UNION ALL BY NAME
    SELECT user_id, day, answer FROM self_efficacy
    UNION ALL BY NAME
    SELECT user_id, day, factor FROM external_factors
)
WHERE {{ which_rows | safe }}
GROUP BY ALL
{%- endmacro %}

{# What the app says that it showed overrides what was issued. #}
{% macro goals_shown() %}
SELECT user_id, week_start, goal_met_minutes, 'given' AS source
FROM goals_given
UNION ALL
SELECT user_id, week_start, goal_met_minutes, 'issued'
FROM goals
ANTI JOIN goals_given USING (user_id, week_start)
{%- endmacro %}

{# Everyone who has a programme: its first day, and the last day on which they showed signs of taking part. #}
{% macro programmes(which_rows="true") %}
SELECT
    user_id,
    coalesce(min(programme_start), CAST(date_trunc('week', min(recorded_on)) AS DATE)) AS first_day,
    CAST(date_trunc('week', first_day) AS DATE) AS first_week,
    greatest(max(active_on), min(programme_start)) AS last_active_day
FROM (
    SELECT user_id, day AS recorded_on, CASE WHEN met_minutes IS NOT NULL THEN day END AS active_on FROM activity_daily
    UNION ALL BY NAME
    SELECT user_id, day AS active_on FROM self_efficacy
    UNION ALL BY NAME
    SELECT user_id, programme_start FROM users
)
WHERE {{ which_rows | safe }}
GROUP BY user_id
HAVING first_day IS NOT NULL AND last_active_day IS NOT NULL
{%- endmacro %}
