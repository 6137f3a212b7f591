{# User-days to train on, and others for the trial. Hashes choose them, so order and sharding do not matter. #}
{% from "macros/churn.sql" import days_at_risk, days_lost %}
{% from "macros/observed.sql" import unobserved_days %}
{% set most = config.churn.max_training_rows %}

WITH observed AS MATERIALIZED (
    SELECT user_id, day, login_days, observed_silent_days, next_gap_days, unobserved_after
    FROM ({{ days_at_risk("observed_logins", "unobserved_spells", [first_day, trial[0]] | min, known_on, known_on, silent_days) }})
    WHERE day + unobserved_after < {{ known_on }}
        AND {{ unobserved_days("day - 1", "day") }} = 0
        -- People leave during a long outage too, and that would be put down to the days before it.
        AND {{ days_lost("last_login", silent_days, config.churn.max_unobserved_days) }} IS NOT NULL
),

training AS (
    -- Favoured: recent days; early days of a silence, since its later ones repeat the outcome; and users who have
    -- been back, since one-time visitors are many and alike. None of that depends on the outcome.
    SELECT
        *,
        pow(0.5, ({{ known_on }} - day) / 365) * least(login_days, 4) / sqrt(observed_silent_days + 3) AS favour,
        hash(hash(user_id, day, {{ config.seed }})) / pow(2, 64) / favour AS priority
    FROM observed
    WHERE day >= {{ first_day }}
    ORDER BY priority, user_id, day
    LIMIT {{ most }}
)

SELECT
    user_id,
    day,
    next_gap_days,
    unobserved_after,
    false AS in_trial,
    if(count(*) OVER () < {{ most }}, 1, least(1, favour * max(priority) OVER ())) AS chance_drawn
FROM training
UNION ALL (
    SELECT user_id, day, next_gap_days, unobserved_after, true, 1
    FROM observed
    WHERE day >= {{ trial[0] }} AND day + unobserved_after <= {{ trial[1] }}
    ORDER BY hash(hash(day, user_id, {{ config.seed }})), user_id, day
    LIMIT {{ most // 4 }}
)
