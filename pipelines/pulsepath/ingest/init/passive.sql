{% from "macros/passive.sql" import is_passive with context %}
SELECT name
FROM (SELECT unnest({{ names }}::VARCHAR[]) AS name, {{ preset }}::VARCHAR AS preset)
WHERE {{ is_passive("name", "preset", "false") }}
