{# User-days to train on, and others for the trial. Hashes choose them, so order and sharding do not matter. #}
{% from "macros/churn.sql" import days_at_risk %}
{% set most = config.churn.max_training_rows %}

WITH training AS (
    -- Favoured: recent days; early days of a silence, since its later ones repeat the outcome; and users who have
    -- been back, since one-time visitors are many and alike. None of that depends on the outcome.
    SELECT
        user_id,
        day,
        next_gap_days,
        pow(0.5, ({{ known_on }} - day) / 365) * least(login_days, 4) / sqrt(days_since_login + 3) AS favour,
        hash(hash(user_id, day, {{ config.seed }})) / pow(2, 64) / favour AS priority
    FROM ({{ days_at_risk(first_day, known_on, known_on, silent_days) }})
    WHERE day < {{ known_on }}
    ORDER BY priority, user_id, day
    LIMIT {{ most }}
)

SELECT
    user_id,
    day,
    next_gap_days,
    false AS in_trial,
    if(count(*) OVER () < {{ most }}, 1, least(1, favour * max(priority) OVER ())) AS chance_drawn
FROM training
UNION ALL (
    SELECT user_id, day, next_gap_days, true, 1
    FROM ({{ days_at_risk(trial[0], trial[1], known_on, silent_days) }})
    ORDER BY hash(hash(day, user_id, {{ config.seed }})), user_id, day
    LIMIT {{ most // 4 }}
)
