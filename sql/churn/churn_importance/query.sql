{% for question, table in (("risk", "churn_models"), ("lifetime", "lifetime_models")) %}
SELECT {{ question }} AS question, trained_on, model, unnest(features, recursive := true)
FROM {{ table | name }}
WHERE trained_on = (SELECT max(trained_on) FROM {{ table | name }})
{% if not loop.last %} UNION ALL {% endif %}
{% endfor %}
