SELECT
    stream,
    epoch_us(ts) AS time,
    tiebreak,
    CAST(event.day - DATE '1970-01-01' AS INTEGER) AS day,
    coalesce(code, -1) AS screen
FROM new_events AS event
ANTI JOIN (FROM sessions WHERE last_day >= {{ since }}) AS kept
    ON event.user_id = kept.user_id
    AND event.source_session_id IS NOT DISTINCT FROM kept.source_session_id
    AND ts BETWEEN kept.started_at AND kept.ended_at
JOIN streams
    ON event.user_id = streams.user_id AND event.source_session_id IS NOT DISTINCT FROM streams.source_session_id
LEFT JOIN screen_names USING (screen)
