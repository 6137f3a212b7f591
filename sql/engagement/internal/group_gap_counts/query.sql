{% from "macros/breakdowns.sql" import by_breakdown, with_cell %}
{% from "macros/gaps.sql" import count_gaps with context %}

WITH own_groups AS (FROM breakdown_groups WHERE breakdown NOT IN ('all', 'segment') AND {{ config.breakdowns | length > 0 }}),

logins AS NOT MATERIALIZED (
    SELECT 'login' AS activity, user_id, day, gap_days
    FROM observed_logins
    WHERE user_id IN (SELECT user_id FROM observed_logins WHERE day >= {{ since }})
),

celled AS NOT MATERIALIZED ({{ with_cell("logins", "memberships") }}),

grouped AS NOT MATERIALIZED ({{ by_breakdown("celled", "own_groups") }})

FROM ({{ count_gaps("grouped") }})
