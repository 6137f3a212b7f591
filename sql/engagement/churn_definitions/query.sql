{% from "macros/gaps.sql" import gap_references with context %}
{% from "macros/segments.sql" import segment_run_days %}
{% set rcmm = config.engagement.rcmm %}

WITH segment_days AS ({{ segment_run_days() }}),

rcmm AS (
    SELECT
        day,
        segment,
        min(k) FILTER (
            returning_share <= {{ rcmm.max_returning }}
            {% for metric in rcmm.missed_metrics %}
            AND {{ ("missed_" + metric) | name }} <= {{ rcmm.max_missed }}
            {% endfor %}
        ) AS rcmm_days,
        CASE
            WHEN min(returning_share) > {{ rcmm.max_returning }} THEN 'too many churners return, at every k'
            ELSE 'too much of a metric is missed, at every k with few enough returning'
        END AS rcmm_reason
    FROM rcmm_curves SEMI JOIN run_days USING (day)
    GROUP BY day, segment
),

endo AS (
    SELECT day, coalesce(segment, 'all') AS segment, sum(personal_churn_days) / count(personal_churn_days) AS endo_days
    FROM engagement SEMI JOIN run_days USING (day)
    GROUP BY day, ROLLUP (engagement.segment)
),

definitions AS (
    SELECT day, segment, unnest([
        {method: 'rcmm', days: rcmm_days, if_none: coalesce(rcmm_reason, 'no user has had a silent day')},
        {method: 'ecdf_exo', days: exo_days, if_none: 'no gap between logins closed before the day'},
        {method: 'ecdf_snp', days: snp_days, if_none: 'no user has a current gap'},
        {method: 'ecdf_endo', days: endo_days, if_none: 'no recent user has enough gaps of their own'}
    ], recursive := true)
    FROM ({{ gap_references("segment_days") }})
    LEFT JOIN rcmm USING (day, segment)
    LEFT JOIN endo USING (day, segment)
    WHERE gap_days = 1
)

SELECT *, CASE WHEN days IS NULL THEN if_none END AS reason FROM definitions
