{% set exercise = config.exercise %}
{% macro met_minutes(moderate, vigorous) %}
round({{ exercise.moderate_met }} * {{ moderate | safe }} + {{ exercise.vigorous_met }} * {{ vigorous | safe }}, 6)
{%- endmacro %}
WITH timed AS (
    SELECT *, {{ met_minutes("moderate_minutes", "vigorous_minutes") }} AS met_minutes
    FROM timed_days
    JOIN timelines USING (day_number)
    WHERE day >= {{ since }}
),

-- An empty cell beside a filled one is none. No steps and no minutes in a whole day is a tracker left in a drawer.
summaries AS (
    SELECT
        user_id,
        day,
        max(steps) AS steps,
        max(
            {
                met_minutes: {{ met_minutes("coalesce(moderate_minutes, 0)", "coalesce(vigorous_minutes, 0)") }},
                moderate: coalesce(moderate_minutes, 0),
                vigorous: coalesce(vigorous_minutes, 0)
            }
        ) FILTER (
            coalesce(moderate_minutes, vigorous_minutes) IS NOT NULL
            AND (steps IS DISTINCT FROM 0 OR greatest(moderate_minutes, vigorous_minutes) > 0)
        ) AS best
    FROM activity_summaries
    WHERE day >= {{ since }}
    GROUP BY ALL
),

days AS (
    SELECT
        *,
        greatest(round(timed.steps, 6), summaries.steps) AS most_steps,
        timed.day IS NULL OR best.met_minutes > coalesce(met_minutes, -1) AS by_summary,
        if(by_summary, best.moderate, moderate_minutes) AS moderate,
        if(by_summary, best.vigorous, vigorous_minutes) AS vigorous,
        coalesce(
            flat_minutes >= 60 * {{ exercise.flat_hours }} OR moderate + vigorous > {{ exercise.most_daily_minutes }},
            false
        ) AS implausible
    FROM timed
    FULL JOIN summaries USING (user_id, day)
)

SELECT
    user_id,
    day,
    if(implausible, NULL, round(moderate, 6)) AS moderate_minutes,
    if(implausible, NULL, round(vigorous, 6)) AS vigorous_minutes,
    if(implausible, NULL, greatest(days.met_minutes, best.met_minutes)) AS met_minutes,
    most_steps AS steps,
    CASE
        WHEN by_summary THEN 'summary'
        WHEN days.met_minutes IS NULL THEN if(wear_minutes IS NULL, 'steps', 'heart_rate')
        WHEN days.met_minutes = heart_rate_met_minutes THEN 'heart_rate'
        WHEN days.met_minutes = round(workout_met_minutes, 6) THEN 'workouts'
        WHEN days.met_minutes = steps_met_minutes THEN 'steps'
        ELSE 'combined'
    END AS source,
    heart_rate_met_minutes,
    steps_met_minutes,
    round(workout_met_minutes, 6) AS workout_met_minutes,
    best.met_minutes AS summary_met_minutes,
    wear_minutes,
    CASE WHEN implausible THEN 0 WHEN best IS NOT NULL THEN 1440 ELSE least(coalesce(observed_minutes, 0), 1440) END
        AS observed_minutes,
    implausible,
    if(coalesce(wear_minutes, workout_met_minutes) IS NULL, NULL, age) AS age,
    if(coalesce(wear_minutes, workout_met_minutes) IS NULL, NULL, max_heart_rate) AS max_heart_rate
FROM days
