{# Whole years on that day, from a row of `users`. #}
{% macro age_on(day) %}
coalesce(year(age({{ day | safe }}, users.birth_date)), users.age)
{%- endmacro %}

{% macro monday_of(day) %}CAST(date_trunc('week', {{ day | safe }}) AS DATE){% endmacro %}

{# The week that a run for `day` issues goals for. #}
{% macro current_week(day) %}CAST(date_trunc('week', {{ day }} + 1) AS DATE){% endmacro %}

{# What the app says that it showed overrides what was issued. #}
{% macro goals_shown(issued, given) %}
SELECT user_id, week_start, goal_met_minutes, 'given' AS source
FROM {{ given | safe }}
UNION ALL
SELECT user_id, week_start, goal_met_minutes, 'issued'
FROM {{ issued | safe }}
ANTI JOIN {{ given | safe }} USING (user_id, week_start)
{%- endmacro %}

{# The day that a view judges restrictions on. A rollback keeps them, so theirs may be later than the view's own.
   It is a relation, since DuckDB 1.1 takes no subquery in an outer join's condition. #}
{% macro restrictions_day(day) %}(SELECT greatest({{ day }}, max(as_of)) AS judged_on FROM goal_restrictions){% endmacro %}

{# Rows of `weeks` with the restrictions on each: those of its last day or, while it lasts, of tomorrow. #}
{% macro restricted(weeks, restrictions, day) %}
SELECT weeks.*, pause_reason, max_met_minutes AS limit_met_minutes, coalesce(walking_only, false) AS walking_only
FROM {{ weeks | safe }} AS weeks
LEFT JOIN {{ restrictions | safe }} AS restrictions
    ON weeks.user_id = restrictions.user_id
    AND least(weeks.week_start + 6, greatest(weeks.week_start, {{ day }} + 1)) BETWEEN first_day AND last_day
{%- endmacro %}

{# Rows of `weeks` with the goal in force, which stands until another replaces it, and whether any day was paused. #}
{% macro with_goal_in_force(weeks, shown, restrictions, day) %}
SELECT
    weeks.*,
    CASE WHEN shown.goal_met_minutes > limit_met_minutes THEN limit_met_minutes ELSE shown.goal_met_minutes END
        AS goal_met_minutes,
    CASE WHEN shown.week_start < weeks.week_start THEN 'standing' ELSE shown.source END AS goal_source,
    EXISTS (
        FROM {{ restrictions | safe }} AS pauses
        WHERE pauses.user_id = weeks.user_id AND pauses.pause_reason IS NOT NULL
            AND pauses.first_day <= weeks.week_start + 6 AND pauses.last_day >= weeks.week_start
    ) AS paused
FROM ({{ restricted(weeks, restrictions, day) }}) AS weeks
ASOF LEFT JOIN {{ shown | safe }} AS shown ON weeks.user_id = shown.user_id AND weeks.week_start >= shown.week_start
{%- endmacro %}

{# Everyone who has a programme: its first day, and the last day on which they showed signs of taking part. #}
{% macro programmes(weeks, users) %}
SELECT
    user_id,
    coalesce(min(programme_start), min(week_start) FILTER (recorded)) AS first_day,
    {{ monday_of("first_day") }} AS first_week,
    greatest(max(active_on), min(programme_start)) AS last_active_day
FROM (
    SELECT user_id, week_start, recorded, active_on FROM {{ weeks | safe }}
    UNION ALL BY NAME
    SELECT user_id, programme_start FROM {{ users | safe }}
)
GROUP BY user_id
HAVING first_day IS NOT NULL AND last_active_day IS NOT NULL
{%- endmacro %}
