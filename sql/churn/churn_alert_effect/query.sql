{% from "macros/churn.sql" import listings %}
{% from "macros/intervals.sql" import wilson %}
{% set window = config.alerts.return_days %}

WITH comparable_days AS (
    SELECT day FROM churn_alert_days QUALIFY holdout_share > 0 OR max(holdout_share) OVER () = 0
),

first_listings AS (
    SELECT user_id, min(day) AS listed_on, arg_min(arm, day) AS arm
    FROM ({{ listings("churn_alerts", "churn_holdout") }}) SEMI JOIN comparable_days USING (day)
    GROUP BY user_id
),

arms AS (
    SELECT arm, count(*) AS n_users, count(*) FILTER (login.day <= listed_on + {{ window }}) AS n_returned
    FROM (FROM first_listings WHERE listed_on + {{ window }} <= {{ day }}) AS listing
    ASOF LEFT JOIN user_daily AS login ON listing.user_id = login.user_id AND listed_on < login.day
    GROUP BY arm
)

SELECT
    *,
    n_returned / n_users AS return_rate,
    {{ wilson("n_returned", "n_users", "lower", "upper") }},
    (SELECT verdict FROM contact_effect WHERE breakdown = 'all') AS verdict
FROM arms
