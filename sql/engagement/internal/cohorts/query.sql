{% from "macros/breakdowns.sql" import with_cell %}

SELECT
    user_id,
    least(signed_up, first_day) AS cohort_day,
    first_day,
    cell,
    coalesce(before_log, false) AS before_log,
    signed_up IS NULL OR before_log IS NOT TRUE AS is_new
FROM ({{ with_cell("user_segments", "memberships", "first_day") }})
