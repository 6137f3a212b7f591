{#
The users whose lifetimes teach, each with their cell on their first day. Someone older than the log enters late, at
`delay`: had they left before that age, they would not be in it.
#}
{% from "macros/breakdowns.sql" import with_cell %}
{% from "macros/churn.sql" import lifetimes %}

WITH lives AS ({{ lifetimes("observed_logins", "user_segments", "unobserved_spells", day, silent_days) }})

SELECT
    user_id,
    cell,
    first_day,
    started_on,
    churned,
    followed_days,
    greatest((SELECT min(first_day) FROM lives) - started_on, 0) AS delay
FROM ({{ with_cell("lives", "memberships", "first_day") }})
WHERE followed_days > delay
