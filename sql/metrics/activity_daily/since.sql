{% from "macros/exercise.sql" import age_on %}
-- A new copy of `users` matters only from the first day on which it gives someone another age.
SELECT least(
    (
        SELECT min(day)
        FROM activity_daily
        LEFT JOIN users USING (user_id)
        WHERE wear_minutes IS NOT NULL AND activity_daily.age IS DISTINCT FROM {{ age_on("day") }}
    ),
    CAST({{ changed.get("heart_rate") }} AS DATE),
    CAST({{ changed.get("activity_summaries") }} AS DATE)
)
