-- The types that a sample of the sessions had before this search.
WITH earlier AS (FROM published.session_clusters WHERE day >= {{ first }} AND hash(session_id) / 2 ** 64 < {{ rate }})
SELECT screens, cluster_id FROM sessions JOIN earlier USING (session_id)
