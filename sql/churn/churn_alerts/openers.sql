{# The rows of `listed`, each with its reason and with what a caller opens with. #}
{% from "macros/paths.sql" import fold_ids %}
{% set this_week %}CAST(date_trunc('week', {{ day }} + 1) AS DATE){% endset %}

{% macro counted(number, noun) %}{{ number | safe }} || ' ' || {{ noun }} || if({{ number | safe }} = 1, '', 's'){% endmacro %}

WITH people AS (SELECT user_id, CAST(last_seen AS DATE) AS last_seen FROM listed),

last_visits AS (
    SELECT user_id, arg_max(screen, (ts, tiebreak)) AS screen, arg_max(event, (ts, tiebreak)) AS last_event
    FROM (SELECT *, day AS last_seen FROM events WHERE day >= {{ earliest }} AND is_passive IS NOT true)
    SEMI JOIN people USING (user_id, last_seen)
    GROUP BY user_id
),

totals AS (
    SELECT
        user_id,
        min(day) AS first_day,
        {% for metric in config.metrics.app %} sum({{ metric | name }}) AS total_{{ loop.index }}, {% endfor %}
    FROM user_daily SEMI JOIN people USING (user_id)
    GROUP BY user_id
),

screens_seen AS (
    SELECT user_id, count(DISTINCT screen) AS n_screens
    FROM (SELECT user_id, unnest(screens) AS screen FROM sessions SEMI JOIN people USING (user_id))
    GROUP BY user_id
),

removals AS (
    SELECT user_id, max(day) AS uninstalled_on FROM uninstalls JOIN people USING (user_id) WHERE day >= last_seen GROUP BY user_id
),

last_weeks AS (
    SELECT user_id, round(sum(met_minutes)) AS last_week_met_minutes
    FROM activity_daily
    WHERE day BETWEEN {{ this_week }} - 7 AND {{ this_week }} - 1
    GROUP BY user_id
),

attempts AS (
    SELECT
        user_id,
        count_if(status = 'contacted') AS times_reached,
        max(day) AS last_contacted,
        arg_max(status, (ts, status)) AS last_contact_status
    FROM contacts
    WHERE status <> 'held_out'
    GROUP BY user_id
)

SELECT
    listed.* REPLACE (
        round(churn_probability, 3) AS churn_probability,
        round(earlier_probability, 3) AS earlier_probability,
        round(expected_gain, 3) AS expected_gain
    ),
    concat_ws(
        '; ',
        if(personal_churn_days IS NULL, 'others are ', '') || 'usually back within '
            || {{ counted("CAST(usual_gap_days AS INTEGER)", "day") }},
        'silent for ' || observed_silent_days,
        'uninstalled the app on ' || uninstalled_on
    ) AS reason,
    uninstalled_on,
    {{ fold_ids("screen", config) }} AS last_screen,
    last_event,
    concat_ws(
        '; ',
        'came on ' || {{ counted("login_days", "day") }} || ' since ' || first_day,
        'saw ' || n_screens || ' of ' || greatest(n_screens, (SELECT count(DISTINCT screen) FROM screens)) || ' screens'
        {% for metric in config.metrics.app %}
        , {{ metric.replace("_", " ") + ": " }} || format('{:.0f}', total_{{ loop.index }})
        {% endfor %}
    ) AS progress,
    goal_met_minutes,
    last_week_met_minutes,
    nullif(concat_ws(
        '; ',
        CASE WHEN churn_probability - earlier_probability >= 0.05 THEN format(
            'the silence took their risk from {:.0f}% to {:.0f}%', 100 * earlier_probability, 100 * churn_probability
        ) END,
        nullif(array_to_string([map({{ phrases | list }}, {{ phrases.values() | list }})[code] FOR code IN codes], '; '), '')
    ), '') AS risk_factors,
    coalesce(times_reached, 0) AS n_contacts,
    last_contacted,
    last_contact_status,
    fields AS contact_fields
FROM listed
LEFT JOIN last_visits USING (user_id)
LEFT JOIN totals USING (user_id)
LEFT JOIN screens_seen USING (user_id)
LEFT JOIN removals USING (user_id)
LEFT JOIN (SELECT user_id, goal_met_minutes FROM current_goals WHERE week_start = {{ this_week }}) USING (user_id)
LEFT JOIN last_weeks USING (user_id)
LEFT JOIN (SELECT user_id, risk_factors AS codes FROM churn_risk WHERE day = {{ day }}) USING (user_id)
LEFT JOIN attempts USING (user_id)
LEFT JOIN contact_details USING (user_id)
