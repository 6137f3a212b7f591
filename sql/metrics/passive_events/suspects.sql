{# Names that are not taken as passive, but nearly always come with nothing else around them. #}
{% from "macros/passive.sql" import is_overruled with context %}
{% set window_days = 14 %}

WITH hours AS (
    SELECT
        user_id,
        day,
        name,
        shows_screen,
        count(*) OVER (PARTITION BY user_id, hour) = 1 AS is_alone,
        min(name) OVER everything = max(name) OVER everything AS is_all_they_do
    FROM (
        SELECT DISTINCT
            user_id,
            day,
            date_trunc('hour', ts) AS hour,
            coalesce(event, screen) AS name,
            coalesce(event <> screen, false) AS shows_screen
        FROM events
        WHERE day > {{ day }} - {{ window_days }}
            AND is_passive IS NOT TRUE
            AND hash(user_id) % {{ one_in }} = 0
    )
    WINDOW everything AS (PARTITION BY user_id)
),

names AS (
    SELECT
        name,
        count(*) AS n_users,
        sum(n_hours) AS hours_seen,
        sum(n_alone) AS hours_alone,
        count_if(is_all_they_do AND n_days >= 0.8 * {{ window_days }}) AS otherwise_gone,
        sum(sum(n_hours)) OVER () - hours_seen AS others_seen,
        sum(sum(n_alone)) OVER () - hours_alone AS others_alone
    FROM (
        SELECT
            name,
            is_all_they_do,
            count(*) AS n_hours,
            count_if(is_alone AND NOT shows_screen) AS n_alone,
            count(DISTINCT day) AS n_days
        FROM hours
        GROUP BY name, user_id, is_all_they_do
    )
    GROUP BY name
)

SELECT name
FROM names
WHERE n_users >= 10
    AND hours_alone >= 0.8 * hours_seen
    AND hours_seen >= 2 * n_users
    -- Either the app's other events come in company, or this one goes on daily for people who do nothing else.
    AND (others_alone < 0.5 * others_seen OR otherwise_gone >= greatest(5, 0.1 * n_users) AND others_seen > 0)
    AND NOT {{ is_overruled("name") }}
ORDER BY hours_seen DESC, name
