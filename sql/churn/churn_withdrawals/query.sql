{% from "macros/churn.sql" import mistaken_listings %}

WITH mistaken AS ({{ mistaken_listings("churn_alerts", "user_daily", "unobserved_spells", config.alerts.min_silent_days) }})

FROM mistaken
UNION ALL
SELECT day, user_id, 'opted_out'
FROM churn_alerts SEMI JOIN (FROM users WHERE opted_out) USING (user_id) ANTI JOIN mistaken USING (day, user_id)
