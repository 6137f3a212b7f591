{% from "macros/exercise.sql" import age_on %}
{% set exercise = config.exercise %}
WITH device_minutes AS (
    SELECT user_id, day, date_trunc('minute', ts) AS minute, device_id, avg(bpm) AS bpm
    FROM heart_rate
    WHERE day >= {{ since }} AND bpm BETWEEN {{ exercise.min_bpm }} AND {{ exercise.max_bpm }}
    GROUP BY ALL
),

minutes AS (
    SELECT user_id, day, minute, avg(bpm) AS bpm
    FROM device_minutes
    GROUP BY ALL
),

intensities AS (
    SELECT
        user_id,
        day,
        {{ age_on("day") }} AS age_that_day,
        -- Rounded so that a rate exactly on a threshold is never a hair under it.
        round(bpm / ({{ exercise.max_heart_rate_at_birth }} - age_that_day), 9) AS share_of_maximum
    FROM minutes
    LEFT JOIN users USING (user_id)
),

worn AS (
    SELECT
        user_id,
        day,
        age_that_day AS age,
        count(*) AS wear_minutes,
        sum(CAST(share_of_maximum >= {{ exercise.vigorous_from }} AS INTEGER)) AS vigorous_minutes,
        sum(CAST(share_of_maximum >= {{ exercise.moderate_from }} AS INTEGER)) - vigorous_minutes AS moderate_minutes
    FROM intensities
    GROUP BY user_id, day, age_that_day
),

days AS (
    SELECT
        user_id,
        day,
        coalesce(worn.moderate_minutes, summaries.moderate_minutes) AS moderate_minutes,
        coalesce(worn.vigorous_minutes, summaries.vigorous_minutes) AS vigorous_minutes,
        worn.wear_minutes,
        if(worn.age IS NULL AND summaries.day IS NOT NULL, 'summary', 'heart_rate') AS source,
        worn.age
    FROM worn
    FULL JOIN (FROM activity_summaries WHERE day >= {{ since }}) AS summaries USING (user_id, day)
)

SELECT
    *,
    {{ exercise.moderate_met }} * moderate_minutes + {{ exercise.vigorous_met }} * vigorous_minutes AS met_minutes
FROM days
