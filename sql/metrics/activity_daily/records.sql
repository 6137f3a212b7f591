{% from "activity_daily/macros.sql" import is_valid, since_the_eve %}
{% set exercise = config.exercise %}
-- Everything with a time of day, as the timeline takes it. Kind 0 is heart rate, 1 steps and 2 a workout.
WITH these_days AS NOT MATERIALIZED (FROM timed_days WHERE day_number BETWEEN {{ first }} AND {{ last }}),

records AS (
    SELECT day_number, 0 AS kind, device_id, ts, epoch_ms(ended_at) - epoch_ms(ts) AS milliseconds, bpm AS value
    FROM heart_rate
    JOIN these_days USING (user_id, day)
    WHERE {{ since_the_eve(since) }} AND {{ is_valid("bpm", exercise) }}

    UNION ALL

    SELECT day_number, 1, device_id, ts, coalesce(epoch_ms(ended_at) - epoch_ms(ts), 60000), steps
    FROM step_counts
    JOIN these_days USING (user_id, day)
    WHERE {{ since_the_eve(since) }}

    UNION ALL

    SELECT
        day_number,
        2,
        NULL,
        ts,
        CAST(minutes * 60000 AS BIGINT),
        CASE
            WHEN max_heart_rate IS NULL OR ({{ is_valid("bpm", exercise) }}) IS NOT TRUE THEN workout_types.met
            WHEN round(bpm / max_heart_rate, 9) >= {{ exercise.vigorous_from }} THEN {{ exercise.vigorous_met }}
            WHEN round(bpm / max_heart_rate, 9) >= {{ exercise.moderate_from }} THEN {{ exercise.moderate_met }}
            ELSE 0
        END
    FROM recorded_workouts
    JOIN these_days USING (user_id, day)
    JOIN workout_types
        ON workout_types.intensity = coalesce(recorded_workouts.intensity, '')
        AND workout_types.activity = coalesce(recorded_workouts.activity, '')
    WHERE {{ since_the_eve(since) }}
)

SELECT
    day_number,
    CAST(kind AS TINYINT) AS kind,
    hash(device_id) AS device,
    epoch_ms(ts) // 1000 AS start,
    CAST(least(greatest(coalesce(milliseconds, 0) // 1000, 0), 86400) AS INTEGER) AS seconds,
    CAST(value AS DOUBLE) AS value
FROM records
