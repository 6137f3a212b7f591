{#
Tables by `breakdown` and `segment`. On any day a user is in one cell: a combination of values of the attributes that
the breakdowns name. Each cell is in one group of every breakdown. So rows are added up by cell first, and only the
sums are repeated for each breakdown. `rows` is a relation's name, or a query in brackets.
#}

{# A history of users with `valid_from`, given a `valid_to` (exclusive). Each user's first row reaches back for ever. #}
{% macro spells(history) %}
SELECT
    * REPLACE (if(row_number() OVER in_order = 1, DATE '-infinity', valid_from) AS valid_from),
    lead(valid_from, 1, DATE 'infinity') OVER in_order AS valid_to
FROM {{ history | safe }}
WINDOW in_order AS (PARTITION BY user_id ORDER BY valid_from)
{% endmacro %}

{# The rows, each with `column` as the history has it for its user on `day`, which is SQL. Users with none are left out. #}
{% macro as_of(rows, history, column, day="day") %}
SELECT dated.*, spell.{{ column | name }}
FROM {{ rows | safe }} AS dated
JOIN ({{ spells(history) }}) AS spell
    ON dated.user_id = spell.user_id AND {{ day | safe }} >= spell.valid_from AND {{ day | safe }} < spell.valid_to
{% endmacro %}

{# The rows, each with its user's `cell` on `day`. Automated accounts are in no cell, and so are left out. #}
{% macro with_cell(rows, memberships, day="day") %}{{ as_of(rows, memberships, "cell", day) }}{% endmacro %}

{# Rows with a `cell` and no `segment`, once for each breakdown, with `breakdown` and `segment` in place of the cell. #}
{% macro by_breakdown(rows, groups) %}
SELECT breakdown, segment, celled.* EXCLUDE (cell) FROM {{ rows | safe }} AS celled JOIN {{ groups | name }} USING (cell)
{% endmacro %}

{# Each (breakdown, segment), with the first day on which it has rows. #}
{% macro shown_groups(groups) %}
SELECT breakdown, segment, min(shown_from) AS first_day FROM {{ groups | name }} GROUP BY breakdown, segment
{% endmacro %}

{# The attributes that the config's breakdowns name, in the order of `memberships.cell_values`, `segment` first. #}
{% macro cell_attributes(config) %}
{% set names = ["segment"] %}
{% for breakdown in config.breakdowns %}
{% for name in ([breakdown] if breakdown is string else breakdown) if name not in names %}
{% set _ = names.append(name) %}
{% endfor %}
{% endfor %}
{{ caller(names) }}
{% endmacro %}
