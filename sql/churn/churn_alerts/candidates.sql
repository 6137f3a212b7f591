{# Silent users who may be contacted today. #}
{% from "macros/churn.sql" import listings %}

WITH silent AS (
    SELECT user_id, segment, day - days_since_login AS last_seen, days_since_login, personal_churn_days
    FROM engagement
    WHERE day = {{ day }} AND days_since_login BETWEEN 1 AND {{ silent_days }}
)

SELECT
    silent.*,
    login_days,
    segment_gap_days,
    churn_probability,
    earlier_probability,
    last_listed IS NULL AS is_new,
    coalesce(last_listed > last_seen, false) AS is_repeat,
    -- Not `hash`, which may change with DuckDB's version.
    md5_number_upper('holdout ' || user_id) / pow(2, 64) < {{ config.alerts.holdout_share }} AS held_out
FROM silent
JOIN (SELECT user_id, day AS last_seen, login_days FROM user_daily WHERE day >= {{ day }} - {{ silent_days }})
    USING (user_id, last_seen)
LEFT JOIN (FROM churn_risk WHERE day = {{ day }}) USING (user_id)
LEFT JOIN (
    -- With no segments, only `all` has a definition.
    SELECT if(count(*) OVER () = 1, 'unknown', segment) AS segment, days AS segment_gap_days
    FROM churn_definitions
    WHERE day = {{ day }} AND method = 'ecdf_exo'
) USING (segment)
LEFT JOIN (SELECT user_id, max(day) AS last_listed FROM ({{ listings() }}) GROUP BY user_id) USING (user_id)
ANTI JOIN (FROM users WHERE opted_out) USING (user_id)
WHERE last_listed IS NULL OR {{ day }} - last_listed > {{ config.alerts.cooldown_days }}
