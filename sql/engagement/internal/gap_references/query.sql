{% from "macros/gaps.sql" import days_with, exo_of_groups, placed_on_run_days, snp_of_groups, with_everyone with context %}

{% macro references_of(activity, logins) %}
WITH by_segment AS (
    SELECT 'segment' AS breakdown, segment, day, current_gap_days AS gap_days, count(*) AS users
    FROM ({{ placed_on_run_days(logins, "unobserved_spells", "segment_history") }})
    GROUP BY ALL
),

current_gaps AS ({{ with_everyone("by_segment") }})

SELECT {{ activity }} AS activity, *
FROM ({{ exo_of_groups("by_segment", "gap_counts", activity) }})
JOIN ({{ snp_of_groups("by_segment", "current_gaps") }}) USING (breakdown, segment, day, gap_days)
{% endmacro %}

({{ references_of("login", "observed_logins") }})
{% for activity in config.engagement.activities %}
{% set occurrences %}({{ days_with(activity, "observed_logins", "unobserved_spells") }}){% endset %}
UNION ALL
({{ references_of(activity, occurrences) }})
{% endfor %}
