{# User-days to train on, and others for the trial. Hashes choose them, so order and sharding do not matter. #}
{% from "macros/churn.sql" import days_at_risk, days_lost, silences %}
{% from "macros/observed.sql" import unobserved_days %}
{% set most = config.churn.max_training_rows %}
{% set draw %}hash(hash(user_id, day, {{ config.seed }})) / pow(2, 64){% endset %}

{#
Favoured: recent days; early days of a silence, since its later ones repeat the outcome; and users who have been back,
since one-time visitors are many and alike. None of that depends on the outcome.
#}
{% macro favour(day, silent) %}
pow(0.5, ({{ known_on }} - ({{ day | safe }})) / 365) * least(login_days, 4) / sqrt({{ silent | safe }} + 3)
{% endmacro %}

{% macro teaching_days(rows, worth_a_look) %}
FROM ({{ days_at_risk(rows, "unobserved_spells", known_on, silent_days, worth_a_look) }})
WHERE day + unobserved_after < {{ known_on }}
    AND {{ unobserved_days("day - 1", "day") }} = 0
    -- People leave during a long outage too, and that would be put down to the days before it.
    AND {{ days_lost("last_login", silent_days, config.churn.max_unobserved_days) }} IS NOT NULL
{% endmacro %}

WITH past AS MATERIALIZED (
    SELECT *, {{ favour("last_login + stop", "0") }} AS most_favour
    FROM ({{ silences("login_traits", "unobserved_spells", [first_day, trial[0]] | min, known_on, known_on, silent_days) }})
),

-- About twice as many days as are wanted have a priority below this. Where days are few, all are looked at.
cutoff AS MATERIALIZED (
    SELECT if({{ 2 * most }} / total < 0.4, {{ 2 * most }} / total, 'inf') AS cutoff
    FROM (
        SELECT sum(CAST(most_favour * sqrt(12) * (sqrt(least(stop, {{ silent_days }}) + 3) - sqrt(3)) AS DECIMAL(18, 3))) AS total
        FROM past
        WHERE last_login >= {{ first_day }}
    )
),

training AS (
    {% set in_reach %}{{ draw }} < cutoff * most_favour{% endset %}
    SELECT *, {{ favour("day", "observed_silent_days") }} AS favour, {{ draw }} / favour AS priority
    FROM ({{ teaching_days("(FROM past, cutoff)", in_reach) }})
    WHERE day >= {{ first_day }} AND priority < cutoff
    ORDER BY priority, user_id, day
    LIMIT {{ most }}
)

SELECT
    user_id,
    day,
    next_gap_days,
    unobserved_after,
    false AS in_trial,
    least(1, favour * if(count(*) OVER () < {{ most }}, cutoff, max(priority) OVER ())) AS chance_drawn
FROM training
{% if with_trial %}
UNION ALL (
    WITH tried AS (FROM past WHERE last_login <= {{ trial[1] }} AND last_login + stop > {{ trial[0] }})
    {% set in_period %}day BETWEEN {{ trial[0] }} AND {{ trial[1] }}{% endset %}
    SELECT user_id, day, next_gap_days, unobserved_after, true, 1
    FROM ({{ teaching_days("tried", in_period) }})
    WHERE day + unobserved_after <= {{ trial[1] }}
    ORDER BY hash(hash(day, user_id, {{ config.seed }})), user_id, day
    LIMIT {{ most // 4 }}
)
{% endif %}
