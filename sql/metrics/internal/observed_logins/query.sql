{% from "macros/breakdowns.sql" import as_of %}
{% from "macros/observed.sql" import spells_by_user, unobserved_days %}

WITH new_logins AS (
    SELECT * EXCLUDE (unobserved) REPLACE (gap_days - {{ unobserved_days("(day - gap_days)", "(day - 1)") }} AS gap_days)
    FROM user_daily
    ANTI JOIN automated_users USING (user_id)
    LEFT JOIN ({{ spells_by_user("unobserved_spells") }}) USING (user_id)
    WHERE day >= {{ since }}
),

earlier AS (SELECT user_id, max(longest_silence_days) AS _longest FROM observed_logins GROUP BY user_id)

SELECT * REPLACE (
    greatest(max(gap_days) OVER (PARTITION BY user_id ORDER BY day ROWS UNBOUNDED PRECEDING) - 1, _longest, 0)
    AS longest_silence_days
)
FROM ({{ as_of("new_logins", "segment_history", "segment") }})
LEFT JOIN earlier USING (user_id)
