{# Whole histories, cut into intervals, of as many of `followed` as fit in `most` rows. A hash chooses them. #}
{% set length = {"day": 1, "week": 7, "month": 30}[config.churn.lifetime_interval] %}

WITH first_drawn AS (
    SELECT *, first_day - started_on AS first_age, hash(hash(user_id, {{ config.seed }})) AS draw
    FROM followed
    WHERE followed_days > first_age
    ORDER BY draw, user_id
    LIMIT {{ most }}
),

sampled AS (
    FROM first_drawn
    QUALIFY sum(ceil((followed_days - first_age) / {{ length }})) OVER (ORDER BY draw, user_id ROWS UNBOUNDED PRECEDING)
        <= {{ most }}
)

SELECT
    user_id,
    cell,
    churned,
    followed_days,
    age = first_age AS is_first,
    if(is_first, delay, age) AS entry,
    least(age + {{ length }}, followed_days) AS exit,
    started_on + age AS day
FROM (SELECT *, CAST(unnest(range(first_age, followed_days, {{ length }})) AS INTEGER) AS age FROM sampled)
