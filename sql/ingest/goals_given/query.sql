{% import 'macros/ingest.sql' as ingest with context %}
{{ ingest.kept('goals_given') }}
