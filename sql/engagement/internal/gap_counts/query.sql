{% from "macros/gaps.sql" import count_gaps, days_with with context %}

WITH occurrences AS NOT MATERIALIZED (
    SELECT 'login' AS activity, 'segment' AS breakdown, segment, user_id, day, gap_days FROM observed_logins
    {% for activity in config.engagement.activities %}
    UNION ALL
    SELECT {{ activity }}, 'segment', segment, user_id, day, gap_days
    FROM ({{ days_with(activity, "observed_logins", "unobserved_spells") }})
    {% endfor %}
)

FROM ({{ count_gaps("occurrences") }})
