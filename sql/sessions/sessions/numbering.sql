{% from "macros/paths.sql" import fold_ids %}

CREATE TEMP VIEW new_events AS FROM events WHERE day >= {{ since }} AND is_passive IS NOT TRUE;

-- A stream is a run of events that could share a session: one user's, with one source session id or with none.
CREATE TEMP TABLE streams AS
SELECT CAST(row_number() OVER () - 1 AS INTEGER) AS stream, *
FROM (SELECT DISTINCT user_id, source_session_id FROM new_events);

CREATE TEMP TABLE screen_names AS
SELECT CAST(row_number() OVER () - 1 AS INTEGER) AS code, screen, {{ fold_ids("screen", config) }} AS folded
FROM (SELECT DISTINCT screen FROM new_events WHERE screen IS NOT NULL)
