{% from "funnel_steps/steps.sql" import is_step %}

-- `entered_N` is set on each event that completes N steps. Of the attempts that it could continue it takes the latest,
-- which leaves the most time for the rest.
{% for name, funnel in config.engagement.funnels.items() %}
(
    WITH candidates AS (
        SELECT
            user_id,
            ts,
            tiebreak,
            day,
            {% for step in funnel.steps %} {{ is_step(step) }} AS is_{{ loop.index }}, {% endfor %}
        FROM events
        -- Two days more than the window, since local days are not all 24 hours long.
        WHERE day >= {{ since }} - {{ funnel.within_days | round(0, "ceil") | int + 2 }}
            AND (false {% for _ in funnel.steps %} OR is_{{ loop.index }} {% endfor %})
    ),

    after_1 AS (SELECT *, CASE WHEN is_1 THEN ts END AS entered_1 FROM candidates)

    {% for n in range(2, funnel.steps | length + 1) %}
    , after_{{ n }} AS (
        SELECT
            *,
            CASE WHEN is_{{ n }} AND ts <= attempt + to_seconds({{ funnel.within_days * 86400 }}) THEN attempt END
                AS entered_{{ n }}
        FROM (
            SELECT
                COLUMNS(lambda name: name <> 'attempt'),
                max(entered_{{ n - 1 }}) OVER (
                    PARTITION BY user_id ORDER BY ts, tiebreak ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
                ) AS attempt
            FROM after_{{ n - 1 }}
        )
    )
    {% endfor %}

    SELECT
        {{ name }} AS funnel,
        step,
        user_id,
        day,
        min(ts) AS reached_at,
        arg_min(entered, (ts, tiebreak)) AS entered_at
    FROM after_{{ funnel.steps | length }}
    UNPIVOT (
        entered FOR step IN ({% for _ in funnel.steps %} entered_{{ loop.index }} AS "{{ loop.index }}", {% endfor %})
    )
    WHERE day >= {{ since }}
    GROUP BY ALL
)
{% if not loop.last %} UNION ALL {% endif %}
{% else %}
FROM funnel_steps WHERE false
{% endfor %}
