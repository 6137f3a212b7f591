{% from "macros/exercise.sql" import age_on %}
{% from "activity_daily/macros.sql" import max_heart_rate %}
-- A new copy of `users` matters only from the first day on which it gives someone another age or maximum.
SELECT least(
    {% for name, first_day in changed.items() if name not in ("users", "known_users") %}{{ first_day }},{% endfor %}
    (
        SELECT min(day)
        FROM activity_daily
        LEFT JOIN users USING (user_id)
        WHERE coalesce(wear_minutes, workout_met_minutes) IS NOT NULL
            AND (
                activity_daily.age IS DISTINCT FROM {{ age_on("day") }}
                OR activity_daily.max_heart_rate IS DISTINCT FROM {{ max_heart_rate(age_on("day"), config.exercise) }}
            )
    )
)
