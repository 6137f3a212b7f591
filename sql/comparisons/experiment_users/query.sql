{% for name, experiment in config.experiments.items() %}
{% set last_day = [experiment.end or day, day] | min %}
(
    {% if experiment.attribute == "goal_policy" %}
    WITH seen AS (
        SELECT user_id, greatest(week_start, issued_on + 1) AS day, assigned_policy AS arm, false AS is_mixed FROM goals
    ),
    {% else %}
    WITH arms AS (
        SELECT
            user_id, value, valid_from,
            lead(valid_from, 1, DATE 'infinity') OVER (PARTITION BY user_id ORDER BY valid_from) AS valid_to
        FROM user_attributes
        WHERE attribute = {{ experiment.attribute }}
    ),

    seen AS (
        SELECT user_id, day, value AS arm, is_mixed
        FROM user_daily
        JOIN arms USING (user_id)
        LEFT JOIN (SELECT user_id, day, is_mixed FROM event_attributes WHERE attribute = {{ experiment.attribute }})
            USING (user_id, day)
        WHERE day >= valid_from AND day < valid_to
    ),
    {% endif %}

    entered AS (
        SELECT
            user_id,
            arg_min(arm, day) AS arm,
            min(day) AS entered_on,
            min(seen.arm) <> max(seen.arm) OR bool_or(is_mixed) IS TRUE AS is_mixed
        FROM seen ANTI JOIN automated_users USING (user_id)
        WHERE seen.arm IS NOT NULL AND day <= {{ last_day }}
            {% if experiment.start %} AND day >= {{ experiment.start }} {% endif %}
        GROUP BY user_id
    )

    SELECT {{ name }} AS experiment, * FROM entered
    {% if experiment.split %} WHERE list_contains({{ experiment.split | list }}, arm) {% endif %}
)
{% if not loop.last %} UNION ALL {% endif %}
{% else %}
FROM experiment_users WHERE false
{% endfor %}
