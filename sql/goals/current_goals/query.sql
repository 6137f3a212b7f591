{% from "macros/exercise.sql" import current_week, monday_of, restrictions_day %}
{% set day_itself %}{{ day }}{% endset %}
{% set messages = config.goals.messages %}
WITH judged AS {{ restrictions_day(day) }},

pauses AS (FROM goal_restrictions, judged WHERE pause_reason IS NOT NULL AND judged_on + 1 BETWEEN first_day AND last_day),

recent AS (FROM goals WHERE week_start >= {{ monday_of(day_itself) }}),

-- An unfinished Sunday issues nothing. While people still wait for next week's goals, this week's hold.
present AS (
    SELECT
        CASE
            WHEN (SELECT max(week_start) FROM recent) < {{ current_week(day) }} AND EXISTS (
                FROM recent
                SEMI JOIN (FROM exercise_weeks WHERE active_on > {{ day }} - 7) USING (user_id)
                ANTI JOIN pauses USING (user_id)
            ) THEN {{ monday_of(day_itself) }}
            ELSE {{ current_week(day) }}
        END AS first_week
),

issued AS (SELECT recent.* FROM recent, present WHERE week_start >= first_week),

people AS (
    SELECT user_id, week_start FROM issued
    UNION
    SELECT user_id, first_week FROM pauses, present WHERE pause_reason <> 'under_age'
),

standings AS (
    SELECT people.*, pause_reason, max_met_minutes AS limit_met_minutes
    FROM people
    CROSS JOIN judged
    LEFT JOIN goal_restrictions
        ON people.user_id = goal_restrictions.user_id AND greatest(week_start, judged_on + 1) BETWEEN first_day AND last_day
),

plans AS (
    SELECT
        user_id,
        week_start,
        list(
            {day: day, met_minutes: met_minutes, walking_minutes: walking_minutes, running_minutes: running_minutes}
            ORDER BY day
        ) AS plan,
        replace({{ messages.plan }}, '{minutes}', CAST(sum(walking_minutes) AS VARCHAR)) AS in_all,
        string_agg(
            replace(replace(replace(
                CASE WHEN running_minutes IS NULL THEN {{ messages.walk }} ELSE {{ messages.walk_or_run }} END,
                '{walk}', CAST(walking_minutes AS VARCHAR)),
                '{run}', coalesce(CAST(running_minutes AS VARCHAR), '')),
                '{day}', list_extract({{ messages.days }}, isodow(day))),
            ' ' ORDER BY day
        ) AS day_by_day
    FROM workouts
    WHERE week_start >= {{ monday_of(day_itself) }}
    GROUP BY user_id, week_start
),

active AS (
    SELECT
        *,
        coalesce(limit_met_minutes < goal_met_minutes, false) AS limited,
        CASE
            WHEN limited THEN {{ messages.other }}
            WHEN previous_goal_met_minutes IS NULL THEN {{ messages.first }}
            WHEN goal_met_minutes = previous_goal_met_minutes THEN {{ messages.same }}
            WHEN goal_met_minutes < previous_goal_met_minutes THEN {{ messages.down }}
            WHEN previous_goal_met_minutes >= 1 AND previous_met_minutes >= previous_goal_met_minutes THEN {{ messages.up }}
            ELSE {{ messages.other }}
        END AS opening
    FROM standings
    JOIN issued USING (user_id, week_start)
    LEFT JOIN plans USING (user_id, week_start)
    WHERE pause_reason IS NULL
)

SELECT
    * REPLACE (
        least(goal_met_minutes, limit_met_minutes) AS goal_met_minutes,
        coalesce(plan, []) AS workouts,
        CASE WHEN NOT limited THEN chance_to_meet END AS chance_to_meet,
        CASE
            WHEN limited THEN 'Limited to ' || CAST(limit_met_minutes AS INTEGER) || ' MET-minutes by an override.'
            ELSE reason
        END AS reason
    ),
    'active' AS status,
    trim(concat_ws(' ', opening, in_all, day_by_day, {{ messages.closing }})) AS message
FROM active

UNION ALL BY NAME

SELECT
    user_id,
    week_start,
    'paused' AS status,
    pause_reason,
    [] AS workouts,
    CASE pause_reason
        WHEN 'warning_sign' THEN 'Paused: a warning sign or injury was reported. A person must resume goals.'
        WHEN 'under_age' THEN 'Paused: goals are for people of ' || {{ config.goals.min_age }} || ' and over.'
        WHEN 'zero_goal' THEN 'Paused: the app gave a goal of 0.'
        ELSE 'Paused by an override.'
    END AS reason,
    CASE WHEN pause_reason = 'warning_sign' THEN {{ messages.paused_by_report }} ELSE {{ messages.paused }} END AS message
FROM standings
WHERE pause_reason IS NOT NULL
