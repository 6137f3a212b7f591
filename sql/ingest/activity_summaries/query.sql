{% import 'macros/ingest.sql' as ingest with context %}
{{ ingest.kept('activity_summaries') }}
