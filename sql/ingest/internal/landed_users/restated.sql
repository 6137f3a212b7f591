-- Of a run of equal rows about a user, the first dates the statement and the last two outlive a forgotten file.
SELECT file_id, part, line
FROM (
    SELECT *, hash({% for column in config.ingest.kinds.users.own_columns %}{{ column.stored_name | name }}, {% endfor %}attributes, contact_fields) AS said
    FROM landed_users WHERE file_id IN (SELECT unnest({{ of_source }}))
)
WINDOW by_age AS (PARTITION BY user_id ORDER BY as_of, file_id, part, line)
QUALIFY said = lag(said) OVER by_age AND said = lead(said) OVER by_age AND said = lead(said, 2) OVER by_age
    AND NOT list_contains(CAST({{ new }} AS INTEGER[]), file_id)
