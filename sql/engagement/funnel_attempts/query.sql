{% from "funnel_steps/steps.sql" import is_step %}
{% from "macros/navigation.sql" import escaped %}
{% from "macros/paths.sql" import fold_ids %}

{% for name, funnel in config.engagement.funnels.items() %}
{% set last_step = funnel.steps | length %}
(
    WITH taken AS (FROM funnel_steps SEMI JOIN memberships USING (user_id) WHERE funnel = {{ name }}),

    entries AS (
        SELECT user_id, min(day) AS entry_day, min(reached_at) AS entered_at
        FROM taken
        GROUP BY user_id
        HAVING entry_day >= {{ since }}
    ),

    attempts AS (
        SELECT entries.*, max(step) AS step, arg_min(reached_at, (-step, reached_at)) AS reached_at
        FROM entries JOIN taken USING (user_id)
        WHERE reached_at <= entries.entered_at + to_seconds({{ funnel.within_days * 86400 }})
        GROUP BY ALL
    ),

    nearby AS (
        SELECT
            user_id, ts, tiebreak, screen, is_passive,
            CASE step {% for step in funnel.steps %} WHEN {{ loop.index }} THEN {{ is_step(step) }} {% endfor %} END
                AS is_the_step
        FROM events JOIN attempts USING (user_id)
        WHERE day >= {{ since }}
            AND step < {{ last_step }}
            AND ts BETWEEN reached_at AND reached_at + to_seconds({{ config.sessions.gap_minutes * 60 }})
    ),

    next_screens AS (
        SELECT user_id, arg_min(screen, (ts, tiebreak)) AS screen
        FROM (FROM nearby QUALIFY bool_or(is_the_step) OVER (PARTITION BY user_id ORDER BY ts, tiebreak))
        WHERE NOT is_the_step AND is_passive IS NOT TRUE
        GROUP BY user_id
    ),

    names AS (SELECT screen, {{ fold_ids("screen", config) }} AS name FROM (SELECT DISTINCT screen FROM next_screens))

    SELECT
        {{ name }} AS funnel,
        attempts.*,
        CASE
            WHEN step = {{ last_step }} THEN 'converted'
            WHEN entry_day + {{ funnel.within_days | round(0, "ceil") | int }} <= {{ day }} THEN 'stopped'
            ELSE 'open'
        END AS status,
        CASE WHEN step < {{ last_step }} THEN coalesce({{ escaped("name") }}, '(exit)') END AS went_to
    FROM attempts
    LEFT JOIN next_screens USING (user_id)
    LEFT JOIN names USING (screen)
)
{% if not loop.last %} UNION ALL {% endif %}
{% else %}
FROM funnel_attempts WHERE false
{% endfor %}
