{% from "macros/churn.sql" import listings %}
{% set window = config.alerts.return_days %}

WITH comparable_days AS (
    SELECT day FROM churn_alert_days QUALIFY holdout_share > 0 OR max(holdout_share) OVER () = 0
),

first_listings AS (
    SELECT user_id, min(day) AS listed_on, arg_min(arm, day) AS arm
    FROM ({{ listings() }}) SEMI JOIN comparable_days USING (day)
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
    1.96 * sqrt(n_users * return_rate * (1 - return_rate) + 1.96 ** 2 / 4) AS margin,
    (n_returned + 1.96 ** 2 / 2 - margin) / (n_users + 1.96 ** 2) AS lower,
    (n_returned + 1.96 ** 2 / 2 + margin) / (n_users + 1.96 ** 2) AS upper
FROM arms
