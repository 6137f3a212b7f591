{% from "macros/breakdowns.sql" import by_breakdown, spells %}

{#
Logins from `first_day` on, counted by breakdown, segment, day and `previous`: the day of the user's previous login in
that same group. It is NULL if there is none since `first_day`, or in two months. With it, distinct users can be added up.
#}
{% macro group_logins(user_daily, memberships, groups, first_day) %}
WITH logins AS (
    SELECT user_id, day, gap_days, cell, valid_from, coalesce(day - gap_days < valid_from, false) AS has_moved
    FROM {{ user_daily | name }} JOIN ({{ spells(memberships) }}) USING (user_id)
    WHERE day >= {{ first_day | safe }} AND day >= valid_from AND day < valid_to
),

settled AS (
    SELECT cell, day, CASE WHEN gap_days <= 62 THEN day - gap_days END AS previous, count(*) AS users
    FROM logins
    WHERE NOT has_moved
    GROUP BY ALL
),

-- After a move to another cell, the previous login differs from one breakdown to the next.
stays AS (
    SELECT user_id, cell, min(day) AS day, max(day) AS last_day, bool_or(has_moved) AS has_moved
    FROM logins SEMI JOIN (FROM logins WHERE has_moved) USING (user_id)
    GROUP BY user_id, cell, valid_from
)

SELECT breakdown, segment, day, previous, sum(users) AS users
FROM (
    {{ by_breakdown("settled", groups) }}
    UNION ALL
    SELECT breakdown, segment, day, lag(last_day) OVER (PARTITION BY user_id, breakdown, segment ORDER BY day), 1
    FROM ({{ by_breakdown("stays", groups) }})
    QUALIFY has_moved
)
GROUP BY ALL
{% endmacro %}
