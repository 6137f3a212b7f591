{# Whole histories, cut into intervals, of as many users as fit in `most` rows. A hash chooses them. #}
{% from "macros/churn.sql" import lifetimes %}
{% set length = {"day": 1, "week": 7, "month": 30}[config.churn.lifetime_interval] %}

SELECT
    user_id,
    churned,
    followed_days,
    CAST(unnest(range(0, followed_days, {{ length }})) AS INTEGER) AS entry,
    least(entry + {{ length }}, followed_days) AS exit,
    first_day + entry AS day
FROM (
    FROM ({{ lifetimes(day, silent_days) }})
    WHERE followed_days > 0
    QUALIFY sum(ceil(followed_days / {{ length }})) OVER (
        ORDER BY hash(hash(user_id, {{ config.seed }})), user_id ROWS UNBOUNDED PRECEDING
    ) <= {{ most }}
)
