-- A file without a final line feed may have been cut in its last field. That shows once it is exported again, without
-- that row, and with a new one that starts the same.
{% set columns = kind.columns | selectattr('type') | rejectattr('read_as', 'in', ['event id', 'position']) | map(attribute='stored_name') | list %}
{% set whole_row = columns | map('name') | join(', ') %}
WITH landed AS MATERIALIZED ({% include 'replaced_rows/landed.sql' %}),
last_rows AS MATERIALIZED (
    SELECT new_file_id, old_file_id, is_same_path, landed.*
    FROM file_pairs JOIN landed ON landed.file_id = old_file_id AND line = old_last_line
    WHERE (new_file_id, hash({{ whole_row }})) NOT IN (SELECT (file_id, hash({{ whole_row }})) FROM landed)
),
continued AS MATERIALIZED (
    SELECT DISTINCT new_file_id, old_file_id, is_same_path, cut.part, cut.line, cut.{{ (kind.day_column or 'stated_on') | name }} AS day
    FROM last_rows AS cut JOIN landed AS later ON later.file_id = new_file_id
        {% if kind.day_column %}AND later.{{ kind.day_column | name }} = cut.{{ kind.day_column | name }}{% endif %}
    WHERE (old_file_id, hash({% for column in columns %}later.{{ column | name }}{{ ', ' | safe if not loop.last else '' | safe }}{% endfor %}))
            NOT IN (SELECT (file_id, hash({{ whole_row }})) FROM landed)
        AND {% for column in columns %}CASE
            WHEN cut.{{ column | name }} IS NOT DISTINCT FROM later.{{ column | name }} THEN 0
            WHEN cut.{{ column | name }} IS NULL OR starts_with(
                CAST(later.{{ column | name }} AS VARCHAR), regexp_replace(CAST(cut.{{ column | name }} AS VARCHAR), '(\.0|( 00)?(:00)+)$', '')
            ) THEN 1
            ELSE 2
        END + {% endfor %}0 = 1
)
SELECT new_file_id AS file_id, old_file_id, part, line, day FROM continued
-- Under another name, it is the same export only if it repeats most of the other rows.
WHERE is_same_path OR (
    SELECT avg(CAST((new_file_id, hash({{ whole_row }})) IN (SELECT (file_id, hash({{ whole_row }})) FROM landed) AS INTEGER))
    FROM landed WHERE landed.file_id = old_file_id AND landed.line <> continued.line
) > 0.5
