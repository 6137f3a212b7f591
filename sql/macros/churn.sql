{#
Each day from `first` to `last` on which a user had not churned, with the length of the gap that it lies in.
Only logins up to `known_on` close a gap.
#}
{% macro days_at_risk(first, last, known_on, silent_days) %}
SELECT *, last_login + days_since_login AS day
FROM (
    SELECT
        *,
        CAST(unnest(range(
            greatest({{ first }} - last_login, 0), least(next_gap_days, {{ silent_days }}, {{ last }} - last_login + 1)
        )) AS INTEGER) AS days_since_login
    FROM (
        SELECT
            user_id,
            day AS last_login,
            login_days,
            lead(day) OVER (PARTITION BY user_id ORDER BY day) - day AS next_gap_days
        FROM user_daily
        WHERE day > {{ first }} - {{ silent_days }} AND day <= least({{ known_on }}, {{ last }} + {{ silent_days }})
    )
)
{% endmacro %}

{#
Each user's lifetime as known on a day. A last login is known to be the last only `silent_days` later, so follow-up
ends that long before the day. `followed_days` counts the first day as 1, and is under 1 for the newest users.
#}
{% macro lifetimes(day, silent_days) %}
SELECT
    user_id,
    segment,
    first_day,
    last_login,
    last_login - first_day AS lifetime_days,
    last_login <= {{ day }} - {{ silent_days }} AS churned,
    least(last_login, {{ day }} - {{ silent_days }}) - first_day + 1 AS followed_days
FROM (SELECT user_id, max(day) AS last_login FROM user_daily WHERE day <= {{ day }} GROUP BY user_id)
JOIN user_segments USING (user_id)
{% endmacro %}

{# Every time that a user was chosen, whether for the list or for the holdout. #}
{% macro listings() %}
SELECT user_id, day, 'listed' AS arm FROM churn_alerts
UNION ALL
SELECT user_id, day, 'holdout' FROM churn_holdout
{% endmacro %}
