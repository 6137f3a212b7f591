{# Everyone to score on `days`, and for each the earlier day that a rise in risk is measured from. #}
{% from "macros/churn.sql" import days_at_risk %}

WITH due AS (
    SELECT user_id, day, next_gap_days, day - least(days_since_login, 7) AS earlier_day
    FROM ({{ days_at_risk(days | min, days | max, known_on, silent_days) }})
    WHERE list_contains({{ days }}, day)
)

FROM due
UNION ALL BY NAME
FROM (SELECT DISTINCT user_id, earlier_day AS day FROM due) ANTI JOIN due USING (user_id, day)
