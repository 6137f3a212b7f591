{% from "macros/breakdowns.sql" import cell_attributes %}
{% call(names) cell_attributes(config) %}
WITH changes AS (
    SELECT user_id, valid_from AS day, 'segment' AS attribute, segment AS value, valid_from FROM segment_history
    UNION ALL
    SELECT user_id, greatest(valid_from, first_day), attribute, coalesce(value, 'unknown'), valid_from
    FROM user_attributes JOIN user_segments USING (user_id)
    WHERE list_contains({{ names[1:] }}, attribute)
),

days AS (
    SELECT
        user_id,
        day,
        {% for name in names %}
        arg_max(value, valid_from) FILTER (attribute = {{ name }}) AS value_{{ loop.index }},
        {% endfor %}
    FROM changes ANTI JOIN automated_users USING (user_id)
    GROUP BY user_id, day
)

SELECT
    user_id,
    day AS valid_from,
    [
        {% for _ in names %} coalesce(last_value(value_{{ loop.index }} IGNORE NULLS) OVER so_far, 'unknown'), {% endfor %}
    ] AS cell_values,
    CAST(md5_number(to_json(cell_values)) >> 64 AS UBIGINT) AS cell
FROM days
WINDOW so_far AS (PARTITION BY user_id ORDER BY day)
{% endcall %}
