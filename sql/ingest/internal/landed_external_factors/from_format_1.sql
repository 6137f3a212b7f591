{% import 'macros/format_1.sql' as format_1 with context %}
{{ format_1.stated('external_factors', 'landed_external_factors') }}
