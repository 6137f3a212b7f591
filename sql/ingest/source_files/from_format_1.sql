-- Files that are still there are read once more, for what format 1 did not keep.
SELECT
    * EXCLUDE (stated_at) REPLACE ('format 1' AS settings),
    CASE
        {% for source in config.sources if source.preset %}WHEN source = {{ source.name }} THEN {{ source.preset }}
        {% endfor %}
        WHEN false THEN ''
    END AS preset,
    stated_at AS as_of,
    CAST(NULL AS TIMESTAMP) AS moved_as_of,
    least(CAST(stated_at AS DATE), {{ day }}) AS stated_on
FROM published.source_files
LEFT JOIN (
    SELECT file_id, min(ts) AS first_at, max(ts) AS last_at, max(as_of) AS stated_at
    FROM (
        SELECT file_id, ts FROM published.landed_events
        UNION ALL BY NAME SELECT file_id, ts FROM published.landed_anonymous_events
        UNION ALL BY NAME SELECT file_id, ts FROM published.landed_heart_rate
        UNION ALL BY NAME SELECT file_id, ts FROM published.landed_self_efficacy
        UNION ALL BY NAME SELECT file_id, day AS ts, as_of FROM published.landed_activity
        UNION ALL BY NAME SELECT file_id, day AS ts, as_of FROM published.landed_external_factors
        UNION ALL BY NAME SELECT file_id, week_start AS ts, as_of FROM published.landed_goals_given
        UNION ALL BY NAME SELECT file_id, as_of FROM published.landed_users
    )
    GROUP BY file_id
) USING (file_id)
