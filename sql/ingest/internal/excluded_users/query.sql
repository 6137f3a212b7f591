SELECT *, NULL AS hidden_from
FROM (
    SELECT user_id, false AS is_pattern FROM known_users WHERE is_excluded
    UNION
    SELECT entry, contains(entry, '*') FROM unnest(CAST({{ config.ingest.exclude_users }} AS VARCHAR[])) AS listed(entry)
    WHERE NOT is_erased(entry)
)
