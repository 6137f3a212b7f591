{% from "macros/churn.sql" import days_lost, listings %}
{% from "macros/observed.sql" import spells_by_user %}
{% set window = config.alerts.return_days %}

-- The holdout is always the same people, so only a person's first listing is a fresh toss of its coin.
WITH first_listings AS (
    SELECT user_id, day, arm = 'listed' AS treated, 1 - holdout_share AS probability
    FROM ({{ listings("published.churn_alerts", "published.churn_holdout") }})
    JOIN published.churn_alert_days USING (day)
    WHERE holdout_share > 0
    QUALIFY day = min(day) OVER (PARTITION BY user_id)
),

-- `day` is the last one that ended before the toss. Someone who was not reached stays in the group that they drew.
tosses AS (
    FROM (
        SELECT *, day AS tossed_on, CAST(NULL AS TIMESTAMP) AS ts FROM first_listings
        UNION ALL
        SELECT user_id, day - 1, status <> 'held_out', probability, day, ts
        FROM contacts
        WHERE probability > 0 AND probability < 1
    )
    QUALIFY row_number() OVER (PARTITION BY user_id, day ORDER BY ts NULLS FIRST, treated, probability) = 1
),

matured AS (
    SELECT
        * EXCLUDE (unobserved),
        tossed_on + {{ window }} + {{ days_lost("tossed_on", window, config.churn.max_unobserved_days) }} AS last_day
    FROM tosses
    ANTI JOIN automated_users USING (user_id)
    LEFT JOIN ({{ spells_by_user("unobserved_spells") }}) USING (user_id)
    WHERE last_day <= {{ day }}
),

logins AS (SELECT user_id, day, last_hour FROM login_traits WHERE user_id IN (SELECT user_id FROM matured))

SELECT
    toss.*,
    toss.day - earlier.day AS days_since_login,
    coalesce(later.day <= last_day, false)
        OR coalesce(same_day.last_hour > (epoch(ts) - epoch(tossed_on)) / 3600, false) AS returned,
    row_number() OVER (PARTITION BY toss.user_id ORDER BY toss.day) = 1 AS is_first
FROM matured AS toss
ASOF JOIN logins AS earlier ON toss.user_id = earlier.user_id AND toss.day >= earlier.day
ASOF LEFT JOIN logins AS later ON toss.user_id = later.user_id AND tossed_on < later.day
LEFT JOIN logins AS same_day ON toss.user_id = same_day.user_id AND tossed_on = same_day.day
