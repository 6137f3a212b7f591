{% import 'macros/ingest.sql' as ingest with context %}
{% set kinds = config.ingest.kinds.values() | selectattr('is_timed') | rejectattr('name', 'eq', 'events') | list %}
{{ ingest.first_day_to_redo(kinds | map(attribute='landed_table') | list, kinds | map(attribute='name') | list) }}
