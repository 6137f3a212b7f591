{% import 'macros/format_1.sql' as format_1 with context %}
SELECT * REPLACE (CASE WHEN question IS NULL THEN line ELSE variant END AS variant)
FROM ({{ format_1.timed('self_efficacy', 'landed_self_efficacy') }})
