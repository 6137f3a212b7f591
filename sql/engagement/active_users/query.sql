{% from "macros/periods.sql" import starts_from with context %}
{% from "macros/segments.sql" import segment_and_all, shown_segments %}
{% set windows = {"dau": 1, "wau": 7, "mau": 30} %}

WITH logins AS (FROM gap_counts WHERE activity = 'login'),

-- A login counts its user from the day that their previous one stops doing so, until its own window is over.
changes AS (
    SELECT segment, day, length, sum(users) AS users
    FROM (
        {% for length in windows.values() %}
        SELECT segment, greatest(day, day - gap_days + {{ length }}) AS day, {{ length }} AS length, users FROM logins
        UNION ALL
        SELECT segment, day + {{ length }}, {{ length }}, -users FROM logins
        {% if not loop.last %} UNION ALL {% endif %}
        {% endfor %}
    )
    GROUP BY ALL
),

counts AS (
    SELECT
        segment,
        day,
        {% for name, length in windows.items() %}
        sum(sum(if(length = {{ length }}, users, 0))) OVER (PARTITION BY segment ORDER BY day) AS {{ name | name }},
        {% endfor %}
    FROM (
        SELECT * REPLACE ({{ segment_and_all() }} AS segment) FROM changes
        UNION ALL BY NAME
        SELECT segment, {{ starts_from("day", "first_day") }} AS day FROM ({{ shown_segments() }})
    )
    GROUP BY segment, day
)

SELECT counts.*, dau / nullif(mau, 0) AS stickiness
FROM counts JOIN ({{ shown_segments() }}) USING (segment)
WHERE day BETWEEN first_day AND {{ day }}
