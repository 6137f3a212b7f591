{# The landed rows of the files that are being compared. #}
{% for table in kind.landed_tables %}
SELECT {{ kind.stored | map('name') | join(', ') }} FROM {{ table | name }}
WHERE file_id IN (SELECT unnest({{ files }})){% if kind.day_column %} AND {{ kind.day_column | name }} >= {{ first_day }}{% endif %}
{% if not loop.last %} UNION ALL {% endif %}
{% endfor %}
