{#
Each of `rows`, which have `user_id` and `source`, once for every part of the feed that its user is in on `day`, with
the part as `attribute` and `value`. `attributes` is a history like `user_attributes`, of which the values of the
`days_back` days before count too.
#}
{% macro in_each_part(rows, attributes, day, days_back=0) %}
SELECT *, 'all' AS attribute, 'all' AS value FROM {{ rows | name }}
UNION ALL
SELECT *, 'source', source FROM {{ rows | name }} WHERE source IS NOT NULL
UNION ALL
SELECT dated.*, attribute, value
FROM {{ rows | name }} AS dated
JOIN (
    SELECT *, lead(valid_from, 1, DATE 'infinity') OVER (PARTITION BY user_id, attribute ORDER BY valid_from) AS valid_to
    FROM {{ attributes | name }}
) AS held
    ON dated.user_id = held.user_id AND {{ day | name }} >= valid_from AND {{ day | name }} - {{ days_back }} < valid_to
WHERE value IS NOT NULL AND attribute <> 'all'
{% endmacro %}
