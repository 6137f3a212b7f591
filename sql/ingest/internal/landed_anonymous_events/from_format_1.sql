{% import 'macros/format_1.sql' as format_1 with context %}
SELECT *, left(sha1(concat_ws(chr(31), device_id, epoch_us(ts), screen, event)), 16) AS row_hash
FROM ({{ format_1.events('landed_anonymous_events') }})
