-- With on_rewrite = "replace", a new version replaces all of the rows before it.
WITH landed AS MATERIALIZED ({% include 'replaced_rows/landed.sql' %})
SELECT new_file_id AS file_id, old_file_id, part, line, {{ (kind.day_column or 'stated_on') | name }} AS day
FROM (SELECT new_file_id, old_file_id FROM file_pairs) JOIN landed ON landed.file_id = old_file_id
{% if not kind.day_column %}
-- What was said of a user who is still there is their history.
WHERE (new_file_id, user_id) NOT IN (SELECT (file_id, user_id) FROM landed)
    AND (old_file_id, part, line) NOT IN (SELECT (old_file_id, part, line) FROM replaced_rows)
{% endif %}
