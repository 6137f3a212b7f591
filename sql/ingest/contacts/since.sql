{% import 'macros/ingest.sql' as ingest with context %}
{{ ingest.first_day_to_redo(['landed_contacts'], ['contacts']) }}
