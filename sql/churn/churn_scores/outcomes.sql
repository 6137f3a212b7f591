{# The issued forecasts that have matured since `since`, with their outcomes. #}
SELECT
    risk.day,
    risk.day + churn_after_days AS matured_on,
    model,
    trained_on,
    churn_probability,
    coalesce(login.day - risk.day + days_since_login > churn_after_days, true) AS churned
FROM (FROM churn_risk WHERE day BETWEEN {{ first }} AND {{ last }}) AS risk
ASOF LEFT JOIN (SELECT user_id, day FROM user_daily WHERE day > {{ first }}) AS login
    ON risk.user_id = login.user_id AND risk.day < login.day
WHERE matured_on BETWEEN {{ since }} AND {{ day }}
ORDER BY risk.day, risk.user_id
