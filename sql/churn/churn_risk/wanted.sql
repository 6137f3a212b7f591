{#
The distinct user-days of `landmarks`, with users numbered as `person`. Logins are measured on each user's own calendar,
from which their unobserved days are cut out, so that an outage lengthens no gap and thins no window. `day` is on that
calendar, and `real_day` on everyone's.
#}
{% from "macros/observed.sql" import spells_by_user, unobserved_days %}

SELECT
    user_id,
    CAST(dense_rank() OVER (ORDER BY user_id) AS INTEGER) AS person,
    real_day,
    real_day - {{ unobserved_days("DATE '1900-01-01'", "real_day") }} AS day
FROM (SELECT DISTINCT user_id, day AS real_day FROM landmarks)
LEFT JOIN ({{ spells_by_user("unobserved_spells") }}) USING (user_id)
