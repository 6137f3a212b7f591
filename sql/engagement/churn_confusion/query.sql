{% from "macros/segments.sql" import segment_and_all %}

WITH kinds AS (
    SELECT day, segment, days_since_login, flag_endo, flag_exo, flag_snp, count(*) AS users
    FROM engagement SEMI JOIN run_days USING (day)
    GROUP BY ALL
),

judged AS (
    SELECT
        day,
        segment,
        days_since_login >= days AS churned,
        flag_endo AS ecdf_endo,
        flag_exo AS ecdf_exo,
        flag_snp AS ecdf_snp,
        users
    FROM (SELECT * REPLACE ({{ segment_and_all() }} AS segment) FROM kinds)
    JOIN churn_definitions USING (day, segment)
    WHERE method = 'rcmm' AND days IS NOT NULL
)

SELECT
    day,
    segment,
    method,
    sum(if(churned AND flagged, users, 0)) AS churned_flagged,
    sum(if(churned AND NOT flagged, users, 0)) AS churned_unflagged,
    sum(if(NOT churned AND flagged, users, 0)) AS retained_flagged,
    sum(if(NOT churned AND NOT flagged, users, 0)) AS retained_unflagged
FROM judged UNPIVOT (flagged FOR method IN (ecdf_endo, ecdf_exo, ecdf_snp))
GROUP BY ALL
