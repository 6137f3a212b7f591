{# Each user's first toss, once for each breakdown. Whether there is a later one can depend on how the first fell. #}
{% from "macros/breakdowns.sql" import by_breakdown, with_cell %}

WITH placed AS ({{ with_cell("(FROM contact_trials WHERE is_first)", "memberships") }})

SELECT breakdown, segment, treated, probability, returned, 1 / (1 + days_since_login) AS recency
FROM ({{ by_breakdown("placed", "breakdown_groups") }})
ORDER BY breakdown, segment, user_id
