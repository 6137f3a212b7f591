{% import 'macros/ingest.sql' as ingest with context %}
SELECT least({{ day }}, ({{ ingest.first_day_to_redo(['landed_goals_given'], ['goals_given'], 'week_start') }}))
