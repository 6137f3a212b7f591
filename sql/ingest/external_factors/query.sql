{% import 'macros/ingest.sql' as ingest with context %}
{{ ingest.kept('external_factors') }}
