{% from 'claimed_events/logins.sql' import logins with context %}
-- A UTC day after the run's may still be a user's local today.
WITH anonymous AS NOT MATERIALIZED (
    SELECT landed_anonymous_events.*, preset, preset IN ('amplitude', 'mixpanel', 'segment') IS TRUE AS follows_logins
    FROM landed_anonymous_events LEFT JOIN source_files USING (file_id)
    WHERE day BETWEEN {{ since }} AND {{ day }} + 1
),
claimed AS (
    SELECT
        anonymous.*, next_login.ts AS next_login_at, next_login.user_id AS next_login_by,
        coalesce(
            (SELECT user_id FROM user_aliases WHERE user_aliases.alias = anonymous.device_id),
            -- Amplitude gives an anonymous event to the device's last known user. Mixpanel and Segment keep a device
            -- with its user until the app resets it.
            CASE WHEN preset = 'amplitude' THEN last_login.user_id END,
            next_login.user_id,
            CASE WHEN follows_logins THEN last_login.user_id END,
            anonymous.user_id
        ) AS claimant
    FROM anonymous
    ASOF LEFT JOIN {{ logins(since, 'SELECT device_id FROM anonymous') }} AS next_login
        ON next_login.device_id = anonymous.device_id AND next_login.ts >= anonymous.ts
    ASOF LEFT JOIN {{ logins(since.replace(year=1900, day=1), 'SELECT device_id FROM anonymous WHERE follows_logins') }} AS last_login
        ON last_login.device_id = anonymous.device_id AND last_login.ts <= anonymous.ts
    UNION ALL BY NAME
    SELECT *, user_id AS claimant, true AS follows_logins FROM landed_events
    WHERE day BETWEEN {{ since }} AND {{ day }} + 1 AND user_id IN (SELECT alias FROM user_aliases)
)
SELECT claimed.* REPLACE (coalesce(user_aliases.user_id, claimant) AS user_id), claimed.user_id AS landed_as
FROM claimed LEFT JOIN user_aliases ON user_aliases.alias = claimant
