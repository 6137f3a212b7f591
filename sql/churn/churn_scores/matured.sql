{# The days of `churn_risk` whose outcomes may have become known since `since`. #}
SELECT DISTINCT day
FROM churn_risk, (SELECT max(last_day) AS last_unobserved FROM unobserved_spells WHERE feed = 'events')
WHERE day + churn_after_days <= {{ day }}
    AND day + churn_after_days + if(day < last_unobserved, {{ config.churn.max_unobserved_days }}, 0) >= {{ since }}
ORDER BY day
