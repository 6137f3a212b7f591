{% from "macros/breakdowns.sql" import cell_attributes %}
{% call(names) cell_attributes(config) %}
WITH cells AS (
    SELECT cell, any_value(cell_values) AS cell_values, min(valid_from) AS first_day FROM memberships GROUP BY cell
),

first_named AS (SELECT min(first_day) AS day FROM cells WHERE cell_values[1] <> 'unknown'),

-- A real value never merges with `all`, with `(other)`, or across the comma of a pair.
labelled AS (
    SELECT cell, first_day, NULL AS breakdown, NULL AS label FROM cells WHERE false
    {% for breakdown in config.breakdowns %}
    UNION ALL
    {% if breakdown is string %}
    {% set value %}cell_values[{{ names.index(breakdown) + 1 }}]{% endset %}
    SELECT
        cell, first_day, {{ breakdown }},
        if({{ value }} IN ('all', '(other)'), {{ value }} || {{ " (" + breakdown + ")" }}, {{ value }})
    {% else %}
    SELECT cell, first_day, {{ breakdown[0] + ", " + breakdown[1] }}, array_to_string([
        if(contains(part, ', '), '"' || replace(part, '"', '""') || '"', part)
        FOR part IN list_select(cell_values, {{ [names.index(breakdown[0]) + 1, names.index(breakdown[1]) + 1] }})
    ], ', ')
    {% endif %}
    FROM cells
    {% endfor %}
),

commonest AS (
    SELECT breakdown, label, true AS is_kept
    FROM labelled JOIN memberships USING (cell)
    GROUP BY breakdown, label
    QUALIFY row_number() OVER (PARTITION BY breakdown ORDER BY count(DISTINCT user_id) DESC, label)
        <= {{ config.comparisons.max_values }}
)

SELECT cell, 'all' AS breakdown, 'all' AS segment, first_day, first_day AS shown_from FROM cells
UNION ALL
SELECT cell, 'segment', cell_values[1], first_day, greatest(first_day, first_named.day)
FROM cells, first_named
WHERE first_named.day IS NOT NULL
UNION ALL
SELECT cell, breakdown, if(is_kept, label, '(other)'), first_day, first_day
FROM labelled LEFT JOIN commonest USING (breakdown, label)
{% endcall %}
