{% from "macros/churn.sql" import reference_day %}
{% from "macros/gaps.sql" import exo_references with context %}

WITH segment_days AS (
    SELECT segment, first_day + CAST(unnest(range(0, {{ day }} - first_day + 1, 28)) AS INTEGER) AS day
    FROM (
        SELECT segment, greatest({{ reference_day("min(day)") }}, {{ since }}) AS first_day
        FROM gap_counts
        WHERE activity = 'login'
        GROUP BY segment
    )
)

FROM ({{ exo_references("segment_days", "gap_counts") }}) WHERE breakdown = 'segment'
