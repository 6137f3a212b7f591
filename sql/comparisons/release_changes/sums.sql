-- For windows of `length` days from each of `starts`, each figure's users, and the sum and the squares of their values.
-- These add up across cells and shards. A transition's users add up over `to_screen` to those who left `from_screen`.
{% from "funnel_steps/steps.sql" import configured_steps %}
{% from "macros/breakdowns.sql" import with_cell %}
{% from "macros/navigation.sql" import escaped, steps_of %}
{% set in_range %}day BETWEEN {{ starts | min }} AND {{ starts | max }} + {{ length - 1 }}{% endset %}
{% set last_day %}start + {{ length - 1 }}{% endset %}

WITH windows AS (
    SELECT start, start + CAST(nth AS INTEGER) AS day
    FROM unnest({{ starts }}) AS starts (start), range({{ length }}) AS days (nth)
),

amounts AS (
    SELECT
        user_id,
        start,
        1 AS active_users,
        count(*) AS login_days,
        {% for name in config.metrics.amounts %} sum({{ name | name }}) AS {{ name | name }}, {% endfor %}
    FROM user_daily JOIN windows USING (day)
    WHERE {{ in_range }}
    GROUP BY user_id, start
),

placed AS (
    SELECT user_id, start, cell, lag(start) OVER (PARTITION BY user_id ORDER BY start) = start - 7 AS was_there
    FROM ({{ with_cell("amounts", "memberships", last_day) }})
),

newcomers AS (
    SELECT user_id, start, first_day + nth AS day, 'retention_' || nth || 'd' AS metric
    FROM cohorts JOIN windows ON first_day = windows.day, unnest([1, 7]) AS days (nth)
    WHERE NOT before_log AND first_day + nth <= {{ day }}
),

furthest AS (
    SELECT user_id, start, funnel, max(step) AS furthest
    FROM (
        FROM funnel_steps JOIN windows USING (day)
        WHERE {{ in_range }}
        QUALIFY entered_at >= min(reached_at) FILTER (step = 1) OVER (PARTITION BY user_id, start, funnel)
    )
    GROUP BY ALL
),

paths AS MATERIALIZED (
    SELECT user_id, start, screens, screen_seconds FROM sessions JOIN windows USING (day) WHERE {{ in_range }}
),

by_user AS (
    SELECT user_id, start, 'activity' AS kind, metric, 1 AS users, value
    FROM (SELECT user_id, start, CAST(COLUMNS(* EXCLUDE (user_id, start)) AS DOUBLE) FROM amounts)
    UNPIVOT (value FOR metric IN (COLUMNS(* EXCLUDE (user_id, start))))

    UNION ALL BY NAME
    SELECT user_id, start, 'retention' AS kind, metric, 1 AS users, CAST(actions IS NOT NULL AS DOUBLE) AS value
    FROM newcomers
    LEFT JOIN (SELECT user_id, day, actions FROM user_daily WHERE day >= {{ starts | min }}) USING (user_id, day)

    UNION ALL BY NAME
    SELECT user_id, start, 'funnel' AS kind, funnel AS metric, step, 1 AS users, CAST(furthest >= step AS DOUBLE) AS value
    FROM furthest JOIN ({{ configured_steps(config.engagement.funnels) }}) USING (funnel)
    WHERE step BETWEEN 2 AND furthest + 1

    UNION ALL BY NAME
    SELECT
        user_id, start, 'transition' AS kind, 'probability' AS metric, from_screen, to_screen,
        1 / count(*) OVER own AS users,
        count(*) / sum(count(*)) OVER own AS value
    FROM ({{ steps_of("paths", "user_id, start") }})
    WHERE NOT ({{ config.navigation.collapse_repeats }} AND coalesce(from_screen = to_screen, false))
    GROUP BY user_id, start, from_screen, to_screen
    WINDOW own AS (PARTITION BY user_id, start, from_screen)
),

by_cell AS (
    SELECT
        cell, start, kind, metric, step, from_screen, to_screen,
        fsum(users) AS users, fsum(value) AS total, fsum(value ** 2) AS squares, count(*) FILTER (was_there) AS repeats
    FROM by_user JOIN placed USING (user_id, start)
    GROUP BY ALL
)

SELECT * REPLACE (
    CASE WHEN kind = 'transition' THEN coalesce({{ escaped("from_screen") }}, '(start)') END AS from_screen,
    CASE WHEN kind = 'transition' THEN coalesce({{ escaped("to_screen") }}, '(exit)') END AS to_screen
)
FROM by_cell
