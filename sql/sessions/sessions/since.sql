-- Back to the start of any session that holds a changed event, or that one could extend.
WITH changed_events AS NOT MATERIALIZED (FROM events WHERE day >= {{ since }} AND is_passive IS NOT TRUE)

SELECT least({{ since }}, min(day))
FROM (
    SELECT day FROM sessions WHERE last_day >= {{ since }}
    UNION ALL
    SELECT day
    FROM sessions
    WHERE ended_at >= (SELECT min(ts) - to_seconds({{ config.sessions.gap_minutes * 60 }}) FROM changed_events)
    UNION ALL
    SELECT sessions.day
    FROM sessions SEMI JOIN changed_events USING (user_id, source_session_id)
    WHERE source_session_id IS NOT NULL
)
