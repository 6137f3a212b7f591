{% from "macros/breakdowns.sql" import by_breakdown, with_cell %}

WITH kinds AS (
    SELECT day, cell, observed_silent_days, flag_endo, flag_exo, flag_snp, count(*) AS users
    FROM ({{ with_cell("(FROM engagement SEMI JOIN run_days USING (day))", "memberships") }})
    GROUP BY ALL
),

judged AS (
    SELECT
        day,
        breakdown,
        segment,
        observed_silent_days >= days AS churned,
        flag_endo AS ecdf_endo,
        flag_exo AS ecdf_exo,
        flag_snp AS ecdf_snp,
        users
    FROM ({{ by_breakdown("kinds", "breakdown_groups") }})
    JOIN churn_definitions USING (day, breakdown, segment)
    WHERE method = 'rcmm' AND days IS NOT NULL
)

SELECT
    day,
    breakdown,
    segment,
    method,
    sum(if(churned AND flagged, users, 0)) AS churned_flagged,
    sum(if(churned AND NOT flagged, users, 0)) AS churned_unflagged,
    sum(if(NOT churned AND flagged, users, 0)) AS retained_flagged,
    sum(if(NOT churned AND NOT flagged, users, 0)) AS retained_unflagged
FROM judged UNPIVOT (flagged FOR method IN (ecdf_endo, ecdf_exo, ecdf_snp))
GROUP BY ALL
