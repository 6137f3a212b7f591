{% import 'macros/format_1.sql' as format_1 with context %}
{{ format_1.timed('heart_rate', 'landed_heart_rate') }}
