{# The days of `churn_risk` whose outcomes may have become known since `since`. #}
SELECT DISTINCT day
FROM churn_risk
WHERE day + churn_after_days + {{ config.churn.max_unobserved_days }} >= {{ since }} AND day + churn_after_days <= {{ day }}
ORDER BY day
