{% from "macros/intervals.sql" import beyond_chance, share_z, wilson %}
{% set settings = config.comparisons %}
{% set last = 6 + settings.stay_days %}

WITH latest AS (
    SELECT user_id, first_day
    FROM cohorts
    WHERE NOT before_log AND first_day + {{ last }} <= {{ day }}
    ORDER BY first_day DESC, user_id
    LIMIT {{ settings.stay_users }}
),

unobserved AS (
    SELECT user_id
    FROM latest JOIN unobserved_spells AS spell USING (user_id)
    WHERE feed = 'events'
    GROUP BY user_id
    HAVING sum(greatest(least(last_day, latest.first_day + {{ last }}) - spell.first_day + 1, 0))
        > {{ settings.max_unobserved_days * settings.stay_days }}
),

newcomers AS (
    SELECT user_id, first_day, count_if(day < first_day + 7) AS login_days, max(day) >= first_day + 7 AS stayed
    FROM latest ANTI JOIN unobserved USING (user_id) JOIN user_daily USING (user_id)
    WHERE day <= first_day + {{ last }} AND day >= (SELECT min(first_day) FROM latest)
    GROUP BY user_id, first_day
),

first_sessions AS (
    SELECT user_id, session_id, screens
    FROM sessions JOIN newcomers USING (user_id)
    WHERE day < first_day + 7 AND day >= (SELECT min(first_day) FROM latest)
),

steps AS (SELECT DISTINCT user_id, unnest(screens) AS screen, unnest(screens[2:]) AS next FROM first_sessions),

exercise AS (
    SELECT user_id, sum(met_minutes) AS met_minutes
    FROM activity_daily JOIN newcomers USING (user_id)
    WHERE day - first_day BETWEEN 0 AND 6 AND met_minutes IS NOT NULL
    GROUP BY user_id
),

signals AS (
    SELECT DISTINCT user_id, 'screen' AS kind, screen AS signal FROM steps
    UNION ALL
    SELECT DISTINCT user_id, 'path', screen || ' → ' || next FROM steps WHERE screen <> next
    UNION ALL
    SELECT DISTINCT user_id, 'session_type', cluster_id || coalesce(': ' || label, '')
    FROM first_sessions
    JOIN (SELECT session_id, cluster_id FROM session_clusters WHERE day >= (SELECT min(first_day) FROM latest))
        USING (session_id)
    LEFT JOIN clusters USING (cluster_id)
    UNION ALL
    SELECT user_id, 'exercise', amount || ' MET-minutes or more'
    FROM exercise, unnest([1, 3, 5]) AS levels (level),
        LATERAL (SELECT level * {{ config.goals.step_met_minutes }} AS amount)
    WHERE met_minutes >= amount
),

everyone AS (
    SELECT false AS of_exercise, login_days, count(*) AS users, count_if(stayed) AS stayers FROM newcomers GROUP BY ALL
    UNION ALL
    SELECT true, login_days, count(*), count_if(stayed) FROM newcomers SEMI JOIN exercise USING (user_id) GROUP BY ALL
),

strata AS (
    SELECT kind, signal, kind = 'exercise' AS of_exercise, login_days, count(*) AS n, count_if(stayed) AS n_stayed
    FROM signals JOIN newcomers USING (user_id)
    GROUP BY ALL
),

counts AS (
    SELECT
        kind,
        signal,
        sum(n) AS n_users,
        sum(n_stayed) AS hits,
        any_value(all_users) - n_users AS other_users,
        any_value(all_stayers) - hits AS other_hits,
        -- Mantel and Haenszel's difference across the numbers of login days.
        round(sum(n_stayed - n * stayers / users) / nullif(sum(n * (users - n) / users), 0), 9) AS adjusted_difference
    FROM strata
    JOIN (
        SELECT *, sum(users) OVER alike AS all_users, sum(stayers) OVER alike AS all_stayers
        FROM everyone
        WINDOW alike AS (PARTITION BY of_exercise)
    ) USING (of_exercise, login_days)
    GROUP BY kind, signal
    HAVING least(n_users, other_users) >= {{ settings.min_users }}
),

compared AS (
    SELECT
        *,
        hits / n_users AS stayed_with,
        other_hits / other_users AS stayed_without,
        {{ wilson("hits", "n_users", "low", "high") }},
        {{ wilson("other_hits", "other_users", "other_low", "other_high") }},
        {{ share_z(["n_users", "hits", "hits"], ["other_users", "other_hits", "other_hits"]) }} AS z
    FROM counts
)

SELECT
    *,
    stayed_with - stayed_without AS difference,
    difference - sqrt((stayed_with - low) ** 2 + (other_high - stayed_without) ** 2) AS lower,
    difference + sqrt((high - stayed_with) ** 2 + (stayed_without - other_low) ** 2) AS upper,
    {{ beyond_chance("z", "count(*) OVER ()", settings.false_alarms) }} AS is_clear,
    row_number() OVER (ORDER BY abs(z) DESC, kind DESC, signal) AS rank
FROM compared
QUALIFY rank <= 100
ORDER BY rank
