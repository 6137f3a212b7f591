{% from "macros/passive.sql" import is_uninstall with context %}
SELECT DISTINCT user_id, day FROM events WHERE day >= {{ since }} AND {{ is_uninstall("event") }}
