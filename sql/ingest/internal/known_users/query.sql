{% import 'macros/ingest.sql' as ingest with context %}
{{ ingest.known_users() }}
