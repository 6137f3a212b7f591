{% import 'macros/ingest.sql' as ingest with context %}
{% from 'claimed_events/logins.sql' import logins with context %}
-- Older events are redone only if logins or merges that came or went change whose they are.
{% set logins_from = [changed.get('landed_events', first_new_day), changed.get('replaced_rows', first_new_day), first_new_day] | min %}
WITH in_doubt AS (
    SELECT device_id, ts, day, next_login_at, next_login_by FROM published.claimed_events
    WHERE row_hash IS NOT NULL AND (
        next_login_at >= {{ logins_from }} - 2
        OR next_login_at IS NULL AND device_id IN (SELECT device_id FROM landed_events WHERE day >= {{ logins_from }} - 2)
    )
),
merged AS MATERIALIZED (SELECT alias FROM {{ ingest.differences('user_aliases', 'alias, user_id') }})
SELECT least(
    {{ changed.get('landed_anonymous_events', day) }},
    {{ day }},
    (
        SELECT min(in_doubt.day) FROM in_doubt
        ASOF LEFT JOIN {{ logins(logins_from.fromordinal(logins_from.toordinal() - 1), 'SELECT device_id FROM in_doubt') }} AS login
            ON login.device_id = in_doubt.device_id AND login.ts >= in_doubt.ts
        WHERE login.ts IS DISTINCT FROM next_login_at OR login.user_id <> next_login_by
    ),
    (SELECT min(day) FROM published.claimed_events WHERE follows_logins AND day >= {{ logins_from }} - 1),
    (SELECT min(day) FROM landed_events WHERE day >= {{ logins_from }} AND user_id IN (SELECT alias FROM user_aliases)),
    (SELECT min(day) FROM landed_events WHERE user_id IN (FROM merged)),
    (SELECT min(day) FROM published.claimed_events JOIN merged ON merged.alias = device_id),
    (SELECT min(day) FROM published.claimed_events JOIN merged ON merged.alias = landed_as),
    (SELECT min(day) FROM published.claimed_events JOIN merged ON merged.alias = next_login_by)
)
