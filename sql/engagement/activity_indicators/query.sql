{% from "macros/gaps.sql" import days_with, placed_on_run_days, with_gap_indicators with context %}

{% for activity in config.engagement.activities %}
(
    WITH occurrences AS ({{ days_with(activity, "observed_logins", "unobserved_spells") }}),
    standings AS ({{ placed_on_run_days("occurrences", "unobserved_spells", "segment_history") }}),
    its_references AS (FROM gap_references SEMI JOIN run_days USING (day) WHERE activity = {{ activity }})

    SELECT *, {{ activity }} AS activity, days_since_login AS days_since_activity
    FROM ({{ with_gap_indicators("standings", "occurrences", "its_references", ["exo", "snp"]) }})
)
{% if not loop.last %} UNION ALL {% endif %}
{% else %}
FROM activity_indicators WHERE false
{% endfor %}
