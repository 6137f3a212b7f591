{% from "macros/intervals.sql" import wilson %}

{# Whether a row's day is in the navigation window. #}
{% macro in_window(config, day) %}
{% if config.navigation.window_days %}day > {{ day }} - {{ config.navigation.window_days }}{% else %}true{% endif %}
{% endmacro %}

{# A real screen named like a special state gets a backslash in front, so the two never merge. #}
{% macro escaped(screen) %}
regexp_replace({{ screen | safe }}, '^\\*\((start|other|exit)\)$', '\\\0')
{% endmacro %}

{# Rows of navigation_counts with the states' published names. `is_step` is false for a collapsed repeat. #}
{% macro named_steps(counts, config) %}
WITH steps AS (
    SELECT *, NOT ({{ config.navigation.collapse_repeats }} AND coalesce(from_screen = to_screen, false)) AS is_step
    FROM {{ counts | name }}
),
kept AS (
    SELECT to_screen AS screen, {{ escaped("to_screen") }} AS name
    FROM steps
    WHERE is_step AND to_screen IS NOT NULL
    GROUP BY to_screen
    ORDER BY sum(n) DESC, to_screen
    LIMIT {{ config.navigation.max_screens }}
)
SELECT steps.* REPLACE (
    if(from_screen IS NULL, '(start)', coalesce(source.name, '(other)')) AS from_screen,
    if(to_screen IS NULL, '(exit)', coalesce(target.name, '(other)')) AS to_screen
)
FROM steps
LEFT JOIN kept AS source ON source.screen = from_screen
LEFT JOIN kept AS target ON target.screen = to_screen
{% endmacro %}

{# One chain for each value of `owner`, a list of columns, with Wilson's 95% interval for each probability. #}
{% macro chains(steps, owner) %}
WITH counted AS (
    SELECT {{ owner | safe }}, from_screen, to_screen, sum(n) AS n FROM {{ steps | name }} GROUP BY ALL HAVING sum(n) > 0
),
shares AS (
    SELECT
        *,
        sum(n) OVER (PARTITION BY {{ owner | safe }}, from_screen) AS n_from,
        n / n_from AS probability
    FROM counted
)
SELECT *, {{ wilson("n", "n_from", "probability_low", "probability_high") }}
FROM shares
ORDER BY {{ owner | safe }}, from_screen, n DESC, to_screen
{% endmacro %}

{# A row for each step of each session: `columns`, `from_screen`, `to_screen` and `seconds`. NULL is the start or the exit. #}
{% macro steps_of(sessions, columns) %}
SELECT {{ columns | safe }}, NULL AS from_screen, screens[1] AS to_screen, NULL AS seconds FROM {{ sessions | name }}
UNION ALL
-- Lists are unnested side by side, and the NULL that pads the shorter one is the exit.
SELECT {{ columns | safe }}, unnest(screens), unnest(screens[2:]), unnest(screen_seconds) FROM {{ sessions | name }}
{% endmacro %}
