{#
The issued forecasts that have matured since `since`, with their outcomes. A day's forecasts wait for the days that an
outage took, and those that lost too many are not scored.
#}
{% from "macros/churn.sql" import days_lost %}
{% from "macros/observed.sql" import spells_by_user, unobserved_days %}
{% set most = config.churn.max_unobserved_days %}

WITH forecasts AS (
    SELECT *, {{ days_lost("day", "churn_after_days", most) }} AS n_lost
    FROM (FROM churn_risk WHERE day BETWEEN {{ first }} AND {{ last }})
    ANTI JOIN automated_users USING (user_id)
    LEFT JOIN ({{ spells_by_user("unobserved_spells") }}) USING (user_id)
),

followed AS (
    SELECT
        risk.*,
        login.day AS next_login,
        risk.day + churn_after_days + max(coalesce(n_lost, {{ most }})) OVER (PARTITION BY risk.day) AS matured_on
    FROM forecasts AS risk
    ASOF LEFT JOIN (SELECT user_id, day FROM user_daily WHERE day > {{ first }}) AS login
        ON risk.user_id = login.user_id AND risk.day < login.day
)

SELECT
    day,
    matured_on,
    model,
    trained_on,
    churn_probability,
    next_login IS NULL
        OR coalesce(observed_silent_days, days_since_login) + next_login - day - {{ unobserved_days("day", "next_login") }}
            > churn_after_days AS churned
FROM followed
WHERE n_lost IS NOT NULL AND matured_on BETWEEN {{ since }} AND {{ day }}
ORDER BY day, user_id
