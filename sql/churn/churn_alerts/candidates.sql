{# Silent users who may be contacted today. #}
{% from "macros/churn.sql" import listings, mistaken_listings, with_last_unobserved_day %}
{% set cooled %}{{ day }} - {{ config.alerts.cooldown_days }}{% endset %}

WITH silent AS (
    SELECT
        user_id, day, segment, day - days_since_login AS last_seen, days_since_login, observed_silent_days, personal_churn_days
    FROM engagement
    WHERE day = {{ day }} AND days_since_login > 0 AND observed_silent_days < {{ silent_days }}
),

mistaken AS ({{ mistaken_listings("churn_alerts", "user_daily", "unobserved_spells", config.alerts.min_silent_days) }}),

last_listings AS (
    SELECT user_id, max(day) AS last_listed
    FROM ({{ listings("churn_alerts", "churn_holdout") }}) ANTI JOIN mistaken USING (user_id, day)
    GROUP BY user_id
),

-- A listing counts as a contact until the team records that it came to nothing. Someone whom the team's own coin held
-- out is left alone too.
last_contacts AS (
    SELECT
        user_id,
        max(day) FILTER (status <> 'not_reached') AS last_contacted,
        max(day) FILTER (status = 'not_reached') AS last_missed
    FROM contacts
    GROUP BY user_id
),

usual_gaps AS (
    SELECT segment, days
    FROM churn_definitions
    WHERE day = {{ day }} AND method = 'ecdf_exo' AND breakdown IN ('all', 'segment')
),

left_alone AS (
    SELECT user_id FROM users WHERE opted_out IS NOT false OR completed <= {{ day }}
    UNION ALL SELECT user_id FROM completions
    UNION ALL SELECT user_id FROM current_goals WHERE status = 'paused'
    UNION ALL SELECT user_id FROM automated_users
    UNION ALL SELECT user_id FROM last_contacts WHERE last_contacted >= {{ cooled }}
    UNION ALL
    SELECT user_id
    FROM last_listings LEFT JOIN last_contacts USING (user_id)
    WHERE last_listed >= {{ cooled }} AND NOT coalesce(last_missed >= last_listed, false)
)

SELECT
    person.* EXCLUDE (unseen_until),
    -- Anyone may have been back, unseen, during an outage.
    person.day - greatest(last_seen, unseen_until) AS certain_silent_days,
    login_days,
    coalesce(usual_gaps.days, (SELECT days FROM usual_gaps WHERE segment = 'all')) AS segment_gap_days,
    churn_probability,
    earlier_probability,
    last_listed IS NULL AS is_new,
    coalesce(last_listed > last_seen, false) AS is_repeat,
    -- Not `hash`, which may change with DuckDB's version.
    md5_number_upper('holdout ' || user_id) / pow(2, 64) < {{ config.alerts.holdout_share }} AS held_out
FROM ({{ with_last_unobserved_day("silent", "unobserved_spells") }}) AS person
JOIN (
    SELECT user_id, day AS last_seen, login_days FROM user_daily WHERE day >= (SELECT min(last_seen) FROM silent)
) USING (user_id, last_seen)
LEFT JOIN (SELECT user_id, churn_probability, earlier_probability FROM churn_risk WHERE day = {{ day }}) USING (user_id)
LEFT JOIN usual_gaps USING (segment)
LEFT JOIN last_listings USING (user_id)
ANTI JOIN left_alone USING (user_id)
ORDER BY user_id
