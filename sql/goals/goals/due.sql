{% from "macros/exercise.sql" import age_on, goals_shown, programmes %}
{% set silent_days = 7 * config.goals.inactive_after_weeks %}
{% set tomorrow %}{{ day }} + 1{% endset %}
-- The people who need a goal for the week. Only the recently active are looked up in the whole history.
WITH pauses AS (FROM goal_restrictions WHERE pause_reason IS NOT NULL),

candidates AS MATERIALIZED (
    SELECT user_id FROM exercise_weeks
    WHERE week_start > {{ day }} - {{ silent_days + 7 }} AND active_on > {{ day }} - {{ silent_days }}
    UNION
    SELECT user_id FROM users WHERE programme_start > {{ day }} - {{ silent_days }} AND in_shard(user_id)
    UNION
    SELECT user_id FROM pauses WHERE last_day BETWEEN {{ day }} - {{ silent_days }} AND {{ day }}
    EXCEPT
    SELECT user_id FROM pauses WHERE {{ tomorrow }} BETWEEN first_day AND last_day
    EXCEPT
    -- With a goal for a later week, this one is past: filling it in could put two steps between neighbours.
    SELECT user_id FROM goals WHERE week_start >= {{ week }}
),

weeks AS (FROM exercise_weeks SEMI JOIN candidates USING (user_id)),

habits AS (
    SELECT
        user_id,
        bool_or(ill) FILTER (week_start >= {{ week }} - 7) AS ill,
        bool_or(unrecognised) FILTER (week_start >= {{ week }} - 7) AS unrecognised,
        bool_or(implausible) FILTER (week_start = {{ week }} - 7) AS implausible,
        max(longest_day_minutes) FILTER (lately) AS longest_day_minutes,
        max(longest_vigorous_minutes) FILTER (lately) AS longest_vigorous_minutes,
        list(met_minutes ORDER BY week_start DESC) FILTER (fully_observed AND lately) AS observed
    FROM (SELECT *, week_start < {{ week }} AS lately FROM weeks WHERE week_start >= {{ week }} - {{ 7 * config.goals.recent_weeks }})
    GROUP BY user_id
),

time_off AS (
    SELECT
        user_id,
        max(last_day) >= {{ week }} - 7 AS was_paused,
        sum(greatest(least(last_day + 1, {{ week }}) - greatest(first_day, coalesce(last_goal, {{ week }})), 0)) // 7 AS whole_weeks
    FROM pauses
    LEFT JOIN (
        SELECT user_id, max(week_start) AS last_goal
        FROM ({{ goals_shown("goals", "goals_given") }}) SEMI JOIN pauses USING (user_id)
        WHERE week_start < {{ week }}
        GROUP BY user_id
    ) USING (user_id)
    WHERE first_day <= {{ day }}
    GROUP BY user_id
)

SELECT
    row_number() OVER (ORDER BY user_id) - 1 AS person,
    user_id,
    first_week,
    ({{ week }} - first_week) // 7 AS finished_weeks,
    isodow(greatest({{ tomorrow }}, programmes.first_day)) AS first_workout_day,
    list_sort(list_distinct(coalesce(training_days, []))) AS training_days,
    coalesce(ill, false) AS ill,
    coalesce(unrecognised, false) AS unrecognised,
    coalesce(implausible, false) AS implausible,
    coalesce(was_paused, false) AS was_paused,
    CAST(coalesce(whole_weeks, 0) AS INTEGER) AS paused_weeks,
    if(len(observed) >= 2, least(observed[1], observed[2]), NULL) AS baseline,
    max_met_minutes,
    -- A coin that needs no record: the same for a person every week, on any engine.
    md5_number_lower('goal policy ' || {{ config.seed }} || ' ' || user_id) / 2 ** 64 AS coin,
    coalesce(walking_only, false) AS walking_only,
    coalesce({{ age_on(tomorrow) }} >= {{ config.goals.older_from_age }}, false) AS older,
    coalesce(longest_day_minutes, 0) AS longest_day_minutes,
    coalesce(longest_vigorous_minutes, 0) AS longest_vigorous_minutes
FROM ({{ programmes("weeks", "users") }}) AS programmes
SEMI JOIN candidates USING (user_id)
LEFT JOIN users USING (user_id)
LEFT JOIN habits USING (user_id)
LEFT JOIN time_off USING (user_id)
LEFT JOIN (FROM goal_restrictions WHERE {{ tomorrow }} BETWEEN first_day AND last_day) AS limits USING (user_id)
WHERE first_week <= {{ week }}
