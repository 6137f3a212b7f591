{% from "macros/breakdowns.sql" import by_breakdown, with_cell %}
{% from "macros/intervals.sql" import beyond_chance, share_z %}
{% from "macros/navigation.sql" import named_steps, steps_of %}
{% set days = config.navigation.change_days %}

WITH recent AS (
    SELECT user_id, day > {{ day }} - {{ days }} AS is_latest, cell, screens, screen_seconds
    FROM ({{ with_cell("sessions", "memberships") }})
    WHERE day > {{ day }} - {{ 2 * days }}
),

counts AS (
    SELECT * EXCLUDE (seconds), count(*) AS n FROM ({{ steps_of("recent", "user_id, is_latest, cell") }}) GROUP BY ALL
),

named AS (FROM ({{ named_steps("counts", config) }}) WHERE is_step),

by_user AS (
    SELECT
        breakdown, segment, is_latest, from_screen, to_screen,
        sum(n) AS steps,
        steps / sum(steps) OVER own AS share,
        1 / count(*) OVER own AS part_of_user
    FROM ({{ by_breakdown("named", "breakdown_groups") }})
    GROUP BY breakdown, segment, user_id, is_latest, from_screen, to_screen
    WINDOW own AS (PARTITION BY breakdown, segment, user_id, is_latest, from_screen)
),

compared AS (
    SELECT
        breakdown, segment, from_screen, to_screen,
        {% for prefix, period in (("", true), ("previous_", false)) %}
        sum(if(is_latest = {{ period }}, steps, 0)) AS {{ (prefix + "n") | name }},
        sum({{ (prefix + "n") | name }}) OVER source AS {{ (prefix + "n_from") | name }},
        round(sum(sum(if(is_latest = {{ period }}, part_of_user, 0))) OVER source) AS {{ (prefix + "users") | name }},
        sum(if(is_latest = {{ period }}, share, 0)) AS {{ (prefix + "total") | name }},
        sum(if(is_latest = {{ period }}, share ** 2, 0)) AS {{ (prefix + "squares") | name }},
        {% endfor %}
    FROM by_user
    GROUP BY breakdown, segment, from_screen, to_screen
    WINDOW source AS (PARTITION BY breakdown, segment, from_screen)
    QUALIFY users > 0 AND previous_users > 0
),

scored AS (
    SELECT
        *,
        n / n_from AS probability,
        previous_n / previous_n_from AS previous_probability,
        probability - previous_probability AS change,
        -- Rounded, since the last digits of a sum depend on the order of its rows.
        round({{ share_z(["users", "total", "squares"], ["previous_users", "previous_total", "previous_squares"]) }}, 5) AS z,
        {{ beyond_chance("z", "count(*) OVER (PARTITION BY breakdown, segment)", config.comparisons.false_alarms) }}
            AS is_significant
    FROM compared
)

SELECT
    *,
    {{ day }} - {{ days - 1 }} AS period_start,
    row_number() OVER (PARTITION BY breakdown, segment ORDER BY abs(z) DESC, from_screen, to_screen) AS rank
FROM scored
WHERE change <> 0
QUALIFY rank <= 50
ORDER BY breakdown, segment, rank
