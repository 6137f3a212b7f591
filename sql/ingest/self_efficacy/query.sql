{% import 'macros/ingest.sql' as ingest with context %}
{{ ingest.kept('self_efficacy') }}
