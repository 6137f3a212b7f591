{% from "macros/exercise.sql" import age_on %}
{% from "activity_daily/macros.sql" import is_valid, max_heart_rate, since_the_eve %}
-- The days that have a timeline. They are numbered, since numbers sort much faster than text.
SELECT
    CAST(row_number() OVER (ORDER BY user_id, day) - 1 AS INTEGER) AS day_number,
    dense_rank() OVER (ORDER BY user_id) AS user_number,
    user_id,
    day,
    {{ age_on("day") }} AS age,
    {{ max_heart_rate(age_on("day"), config.exercise) }} AS max_heart_rate
FROM (
    SELECT DISTINCT user_id, day FROM heart_rate WHERE {{ since_the_eve(since) }} AND {{ is_valid("bpm", config.exercise) }}
    UNION
    SELECT user_id, day FROM step_counts WHERE {{ since_the_eve(since) }}
    UNION
    SELECT user_id, day FROM recorded_workouts WHERE {{ since_the_eve(since) }}
)
LEFT JOIN users USING (user_id)
