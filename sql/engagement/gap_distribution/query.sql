{% from "macros/segments.sql" import segment_and_all, shown_segments %}

WITH closed AS (
    SELECT segment, gap_days, sum(users) AS gaps
    FROM gap_counts
    WHERE activity = 'login' AND day < {{ day }} AND gap_days <= {{ config.engagement.max_gap_days }}
    GROUP BY ALL
),

counts AS (
    SELECT segment, gap_days, sum(gaps) AS gaps
    FROM (SELECT * REPLACE ({{ segment_and_all() }} AS segment) FROM closed)
    SEMI JOIN ({{ shown_segments() }}) USING (segment)
    GROUP BY ALL
)

SELECT
    *,
    sum(gaps) OVER (PARTITION BY segment ORDER BY gap_days) / sum(gaps) OVER (PARTITION BY segment) AS share_at_most
FROM counts
