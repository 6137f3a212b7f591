{% from "macros/exercise.sql" import age_on %}
{% set exercise = config.exercise %}
WITH valid AS NOT MATERIALIZED (
    FROM heart_rate
    WHERE day >= {{ since }} AND bpm BETWEEN {{ exercise.min_bpm }} AND {{ exercise.max_bpm }}
),

-- There can be as many minutes as samples, so they are grouped by numbers rather than text, to save memory.
worn_days AS MATERIALIZED (
    SELECT row_number() OVER () AS day_number, user_id, day, {{ age_on("day") }} AS age
    FROM (SELECT DISTINCT user_id, day FROM valid)
    LEFT JOIN users USING (user_id)
),

device_minutes AS (
    SELECT day_number, date_trunc('minute', ts) AS minute, avg(bpm) AS bpm
    FROM valid
    JOIN worn_days USING (user_id, day)
    GROUP BY day_number, minute, hash(device_id)
),

minutes AS (
    SELECT
        day_number,
        -- Rounded so that a rate exactly on a threshold is never a hair under it.
        round(bpm / ({{ exercise.max_heart_rate_at_birth }} - age), 9) AS share_of_maximum
    FROM (SELECT day_number, avg(bpm) AS bpm FROM device_minutes GROUP BY day_number, minute)
    JOIN worn_days USING (day_number)
),

worn AS (
    FROM worn_days
    JOIN (
        SELECT
            day_number,
            count(*) AS wear_minutes,
            sum(CAST(share_of_maximum >= {{ exercise.vigorous_from }} AS INTEGER)) AS vigorous_minutes,
            sum(CAST(share_of_maximum >= {{ exercise.moderate_from }} AS INTEGER)) - vigorous_minutes AS moderate_minutes
        FROM minutes
        GROUP BY day_number
    ) USING (day_number)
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
    NULL AS steps,
    {{ exercise.moderate_met }} * moderate_minutes + {{ exercise.vigorous_met }} * vigorous_minutes AS met_minutes
FROM days
