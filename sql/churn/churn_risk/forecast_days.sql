{# Everyone to score on `days`, and for each the earlier day that a rise in risk is measured from. #}
{% from "macros/churn.sql" import days_at_risk, silences %}

WITH current AS ({{ silences("login_traits", "unobserved_spells", days | min, days | max, known_on, silent_days) }}),

due AS (
    SELECT user_id, day, last_login, next_gap_days, unobserved_after, greatest(day - 7, last_login) AS earlier_day
    FROM ({{ days_at_risk("current", "unobserved_spells", known_on, silent_days) }})
    WHERE list_contains({{ days }}, day)
)

FROM due
UNION ALL BY NAME
FROM (SELECT DISTINCT user_id, earlier_day AS day FROM due) ANTI JOIN due USING (user_id, day)
