{% from "macros/navigation.sql" import chains %}
{{ chains("navigation_totals", "breakdown, segment") }}
