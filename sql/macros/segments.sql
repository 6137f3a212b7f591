{# Tables by segment. They read `user_segments`, and so must not be sharded. #}

{# In a SELECT list, repeats the row: once under its `segment` and once under `all`. #}
{% macro segment_and_all() %}unnest([segment, 'all']){% endmacro %}

{#
Each (segment, first_day) that gets rows. `unknown` waits for a user in some other segment, as until then it would only
repeat `all`.
#}
{% macro shown_segments() %}
WITH segments AS (SELECT segment, min(first_day) AS first_day FROM user_segments GROUP BY segment),
named AS (FROM segments WHERE segment <> 'unknown')

FROM named
UNION ALL
SELECT 'all', min(first_day) FROM segments HAVING count(*) > 0
UNION ALL
SELECT 'unknown', greatest(segments.first_day, min(named.first_day))
FROM segments, named
WHERE segments.segment = 'unknown'
GROUP BY segments.first_day
{% endmacro %}

{# Each (segment, day) that gets rows, among `run_days`. #}
{% macro segment_run_days() %}
SELECT segment, day FROM ({{ shown_segments() }}) JOIN run_days ON day >= first_day
{% endmacro %}
