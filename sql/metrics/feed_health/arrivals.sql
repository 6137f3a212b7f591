{# Each day's users in the landed `tables`, before any other table is built. #}
{% from "macros/ingest.sql" import local_days with context %}

SELECT day, count(DISTINCT user_id)
FROM (
    {% for table in tables %}
    FROM {{ local_days(table, since) }}
    {% if not loop.last %} UNION ALL {% endif %}
    {% endfor %}
)
WHERE NOT is_excluded AND day BETWEEN {{ since }} AND {{ day }}
GROUP BY day
