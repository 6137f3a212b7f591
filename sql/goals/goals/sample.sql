{% from "macros/exercise.sql" import goals_shown, programmes %}
-- People to learn from: those who have had a goal, in an order that no split into shards can change.
-- Those who left are kept, with their first silent weeks, or nobody would ever seem to quit.
SELECT
    md5_number_lower({{ config.seed }} || ' ' || user_id) AS person,
    user_id,
    first_week,
    (least({{ week }}, last_active_day + {{ 7 * config.goals.inactive_after_weeks + 7 }}) - first_week) // 7 AS finished_weeks
FROM ({{ programmes("exercise_weeks", "users") }})
WHERE finished_weeks > 0
    AND user_id IN (
        SELECT user_id FROM ({{ goals_shown("goals", "goals_given") }}) WHERE week_start < {{ week }} AND in_shard(user_id)
    )
ORDER BY person
LIMIT {{ config.goals.learning_users }}
