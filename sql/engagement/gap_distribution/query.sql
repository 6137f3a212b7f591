{% from "macros/breakdowns.sql" import shown_groups %}
{% from "macros/gaps.sql" import with_everyone with context %}

WITH closed AS (
    SELECT breakdown, segment, gap_days, users
    FROM (FROM gap_counts UNION ALL FROM group_gap_counts)
    WHERE activity = 'login' AND day < {{ day }} AND gap_days > 0
),

counts AS (
    SELECT breakdown, segment, gap_days, sum(users) AS gaps
    FROM ({{ with_everyone("closed") }})
    SEMI JOIN ({{ shown_groups("breakdown_groups") }}) USING (breakdown, segment)
    GROUP BY ALL
)

SELECT *, sum(gaps) OVER (reference ORDER BY gap_days) / sum(gaps) OVER reference AS share_at_most
FROM counts
WINDOW reference AS (PARTITION BY breakdown, segment)
