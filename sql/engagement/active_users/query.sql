{% from "engagement/group_logins.sql" import group_logins %}
{% from "macros/breakdowns.sql" import by_breakdown, shown_groups, with_cell %}
{% from "macros/periods.sql" import starts_from with context %}
{% set windows = {"dau": 1, "wau": 7, "mau": 30} %}
{% set month_before %}{{ since }} - 29{% endset %}

WITH logins AS ({{ group_logins("user_daily", "memberships", "breakdown_groups", month_before) }}),

outages AS (FROM unobserved_spells WHERE feed = 'events' AND last_day >= {{ since }}),

hidden AS (
    SELECT cell, first_day, last_day, count(*) AS users
    FROM ({{ with_cell("outages", "memberships", "first_day") }})
    GROUP BY ALL
),

-- A login counts its user from the day that their previous one stops doing so, until its own window is over.
changes AS (
    SELECT breakdown, segment, first_day AS day, 'unobserved_users' AS figure, users
    FROM ({{ by_breakdown("hidden", "breakdown_groups") }})
    UNION ALL
    SELECT breakdown, segment, last_day + 1, 'unobserved_users', -users
    FROM ({{ by_breakdown("hidden", "breakdown_groups") }})
    {% for name, length in windows.items() %}
    UNION ALL
    SELECT breakdown, segment, greatest(day, previous + {{ length }}), {{ name }}, sum(users) FROM logins GROUP BY ALL
    UNION ALL
    SELECT breakdown, segment, day + {{ length }}, {{ name }}, -sum(users) FROM logins GROUP BY ALL
    {% endfor %}
),

shown AS (SELECT * REPLACE (greatest(first_day, {{ since }}) AS first_day) FROM ({{ shown_groups("breakdown_groups") }})),

counts AS (
    SELECT
        breakdown,
        segment,
        day,
        {% for name in ["dau", "wau", "mau", "unobserved_users"] %}
        sum(sum(if(figure = {{ name }}, users, 0))) OVER (PARTITION BY breakdown, segment ORDER BY day) AS {{ name | name }},
        {% endfor %}
    FROM (
        FROM changes UNION ALL BY NAME SELECT breakdown, segment, {{ starts_from("day", "first_day") }} AS day FROM shown
    )
    GROUP BY breakdown, segment, day
)

SELECT
    counts.*,
    dau / nullif(mau, 0) AS stickiness,
    unobserved_users <= {{ config.comparisons.max_unobserved_users }} * mau AS observed
FROM counts JOIN shown USING (breakdown, segment)
WHERE day BETWEEN first_day AND {{ day }}
