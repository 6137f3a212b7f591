{% import 'macros/ingest.sql' as ingest with context %}
-- Older anonymous events are redone only if logins that came or went change who claims them.

{% set logins_from = [changed.get('landed_events', first_new_day), first_new_day] | min %}
WITH in_doubt AS (
    SELECT device_id, ts, day, user_id, claimed_at FROM published.claimed_events
    WHERE claimed_at >= {{ logins_from }} - 2
        OR claimed_at IS NULL AND device_id IN (SELECT device_id FROM landed_events WHERE day >= {{ logins_from }} - 2)
)
SELECT least({{ changed.get('landed_anonymous_events', day) }}, {{ day }}, min(in_doubt.day))
FROM in_doubt
ASOF LEFT JOIN ({{ ingest.logins(logins_from, 'SELECT device_id FROM in_doubt', margin=2) }}) AS login
    ON login.device_id = in_doubt.device_id AND login.ts >= in_doubt.ts
WHERE login.ts IS DISTINCT FROM claimed_at OR login.user_id <> in_doubt.user_id
