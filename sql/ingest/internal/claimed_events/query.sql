{% import 'macros/ingest.sql' as ingest with context %}
WITH anonymous AS NOT MATERIALIZED (
    -- A UTC day after the run's may still be a user's local today.
    FROM landed_anonymous_events WHERE day BETWEEN {{ since }} AND {{ day }} + 1
)
SELECT anonymous.* REPLACE (coalesce(login.user_id, anonymous.user_id) AS user_id), login.ts AS claimed_at
FROM anonymous
ASOF LEFT JOIN ({{ ingest.logins(since, 'SELECT device_id FROM anonymous') }}) AS login
    ON login.device_id = anonymous.device_id AND login.ts >= anonymous.ts
