SELECT {{ shard }} AS shard, day, kind, sum(n_rows) AS n_rows, count(*) AS n_users
FROM (
    {% for kind, table in {'events': 'events', 'heart_rate': 'heart_rate', 'activity': 'activity_summaries'}.items() %}
    SELECT {{ kind }} AS kind, day, count(*) AS n_rows FROM {{ table | name }} WHERE day >= {{ since }} GROUP BY day, user_id
    {% if not loop.last %} UNION ALL {% endif %}
    {% endfor %}
)
GROUP BY day, kind
