{# Each user's lifetime so far, with the day's risk. #}
{% from "macros/churn.sql" import lifetimes %}

FROM ({{ lifetimes("observed_logins", "user_segments", "unobserved_spells", day, silent_days) }})
LEFT JOIN (SELECT user_id, churn_probability FROM churn_risk WHERE day = {{ day }}) USING (user_id)
