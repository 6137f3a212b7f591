{# A new segment needs rows from the reference day before its first login. #}
{% from "macros/churn.sql" import reference_day %}
{% set first %}{{ since }}{% endset %}

SELECT {{ reference_day(first) }}
