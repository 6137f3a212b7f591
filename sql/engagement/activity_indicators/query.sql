{% from "macros/gaps.sql" import days_with, with_gap_indicators with context %}
{% from "macros/standings.sql" import standings_on_run_days with context %}

{% for activity in config.engagement.activities %}
(
    WITH occurrences AS (FROM {{ days_with(activity) }}),
    standings AS ({{ standings_on_run_days("occurrences", config.engagement.max_gap_days) }})

    SELECT *, {{ activity }} AS activity, days_since_login AS days_since_activity
    FROM ({{ with_gap_indicators("standings", activity) }})
)
{% if not loop.last %} UNION ALL {% endif %}
{% else %}
FROM activity_indicators WHERE false
{% endfor %}
