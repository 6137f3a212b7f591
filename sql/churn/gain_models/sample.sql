{# The latest tosses, with the earlier day that the rule would have measured a rise in risk from. #}
SELECT user_id, day, treated, probability, returned, day - least(days_since_login, 7) AS earlier_day
FROM contact_trials
ORDER BY day DESC, user_id
LIMIT {{ config.alerts.gain.max_rows }}
