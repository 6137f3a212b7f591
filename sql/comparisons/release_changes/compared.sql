-- Each release costs a pass over many weeks of sessions, so of those found by version only the latest are compared.
SELECT release, release_day
FROM releases
QUALIFY source = 'config'
    OR row_number() OVER (PARTITION BY source ORDER BY release_day DESC, release) <= {{ config.comparisons.max_versions }}
