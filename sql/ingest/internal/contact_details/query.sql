-- Only each source's latest row counts, so an address that was removed is not used.
WITH latest AS (
    SELECT user_id, max((landed_users.as_of, file_id, part, line)) AS recency,
        arg_max_null(contact_fields, (landed_users.as_of, file_id, part, line)) AS contact_fields
    FROM landed_users JOIN source_files USING (file_id)
    WHERE (list_contains(columns_found, 'contact_fields') OR cardinality(contact_fields) > 0)
        AND user_id IN (SELECT user_id FROM users WHERE NOT opted_out)
    GROUP BY user_id, source
)
SELECT user_id, map_from_entries(list((name, value) ORDER BY name)) AS fields
FROM (
    SELECT user_id, pair.key AS name, arg_max(pair.value, recency) AS value
    FROM (SELECT user_id, recency, unnest(map_entries(contact_fields)) AS pair FROM latest)
    GROUP BY ALL
)
GROUP BY user_id
