{% from "macros/gaps.sql" import days_with with context %}

{% for activity in ["login"] + config.engagement.activities %}
SELECT {{ activity }} AS activity, segment, day, gap_days, count(*) AS users
FROM {{ days_with(activity) }}
JOIN user_segments USING (user_id)
GROUP BY ALL
{% if not loop.last %} UNION ALL {% endif %}
{% endfor %}
