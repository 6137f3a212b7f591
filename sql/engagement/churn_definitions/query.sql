{% from "macros/breakdowns.sql" import by_breakdown, with_cell %}
{% from "macros/gaps.sql" import exo_of_groups, group_days, snp_of_groups with context %}
{% set rcmm = config.engagement.rcmm %}

WITH shown AS ({{ group_days("breakdown_groups") }}),

rcmm AS (
    SELECT
        day,
        breakdown,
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
    GROUP BY day, breakdown, segment
),

by_cell AS (
    SELECT
        day,
        cell,
        current_gap_days AS gap_days,
        count(*) AS users,
        sum(personal_churn_days) AS own_days,
        count(personal_churn_days) AS with_own
    FROM ({{ with_cell("(FROM engagement SEMI JOIN run_days USING (day))", "memberships") }})
    GROUP BY ALL
),

current_gaps AS ({{ by_breakdown("by_cell", "breakdown_groups") }}),

closed_gaps AS NOT MATERIALIZED (FROM gap_counts UNION ALL FROM group_gap_counts),

endo AS (SELECT day, breakdown, segment, sum(own_days) / sum(with_own) AS endo_days FROM current_gaps GROUP BY ALL),

definitions AS (
    SELECT day, breakdown, segment, unnest([
        {method: 'rcmm', days: rcmm_days, is_borrowed: false, if_none: coalesce(rcmm_reason, 'no user has had a silent day')},
        {method: 'ecdf_exo', days: exo_days, is_borrowed: exo_is_borrowed, if_none: 'no gap between logins closed before the day'},
        {method: 'ecdf_snp', days: snp_days, is_borrowed: snp_is_borrowed, if_none: 'no user has a current gap'},
        {method: 'ecdf_endo', days: endo_days, is_borrowed: false, if_none: 'no recent user has enough gaps of their own'}
    ], recursive := true)
    FROM ({{ exo_of_groups("shown", "closed_gaps") }})
    JOIN ({{ snp_of_groups("shown", "current_gaps") }}) USING (day, breakdown, segment, gap_days)
    LEFT JOIN rcmm USING (day, breakdown, segment)
    LEFT JOIN endo USING (day, breakdown, segment)
    WHERE gap_days = 1
)

SELECT *, CASE WHEN days IS NULL THEN if_none END AS reason FROM definitions
