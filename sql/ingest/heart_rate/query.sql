{% import 'macros/ingest.sql' as ingest with context %}
{{ ingest.kept('heart_rate') }}
