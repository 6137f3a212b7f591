{# In a SELECT list, the two ends of Wilson's 95% interval for the share `hits` / `tries`. All four are columns' names. #}
{% macro wilson(hits, tries, low, high) %}
{% set hits, tries, z = hits | name, tries | name, 1.959964 %}
{% set centre %}({{ hits }} + {{ z * z / 2 }}){% endset %}
{% set margin %}{{ z }} * sqrt({{ hits }} * (1 - {{ hits }} / {{ tries }}) + {{ z * z / 4 }}){% endset %}
if({{ hits }} = 0, 0, ({{ centre }} - {{ margin }}) / ({{ tries }} + {{ z * z }})) AS {{ low | name }},
if({{ hits }} = {{ tries }}, 1, ({{ centre }} + {{ margin }}) / ({{ tries }} + {{ z * z }})) AS {{ high | name }}
{% endmacro %}

{#
How surely a share differs between two groups of users, in standard errors. Each user has a share from 0 to 1, and each
group is given as its columns of (users, sum of shares, sum of their squares). This is the G test, since the usual z test
calls one step among a handful of users a sure change, scaled by how much the users' shares really vary.
#}
{% macro share_z(now, before) %}
{% set n, total, squares = now | map("name") %}
{% set m, total_before, squares_before = before | map("name") %}
{% set pooled %}(({{ total }} + {{ total_before }}) / ({{ n }} + {{ m }})){% endset %}
{% set variation %}
greatest({{ squares }} - {{ total }} ** 2 / {{ n }} + {{ squares_before }} - {{ total_before }} ** 2 / {{ m }}, 0)
{% endset %}
CASE WHEN {{ pooled }} NOT BETWEEN 1e-9 AND 1 - 1e-9 THEN 0 ELSE
    sign({{ total }} / {{ n }} - {{ total_before }} / {{ m }}) * sqrt(
        2 * greatest({{ _surprise(n, total, pooled) }} + {{ _surprise(m, total_before, pooled) }}, 0)
        -- Four made-up users of the widest variation keep a few who happen to agree from looking certain.
        * ({{ n }} + {{ m }} + 2) / ({{ variation }} / ({{ pooled }} * (1 - {{ pooled }})) + 4)
    )
END
{% endmacro %}

{% macro _surprise(n, total, pooled) %}
{{ total }} * ln(greatest({{ total }} / ({{ n }} * {{ pooled }}), 1e-300))
+ ({{ n }} - {{ total }}) * ln(greatest(({{ n }} - {{ total }}) / ({{ n }} * (1 - {{ pooled }})), 1e-300))
{% endmacro %}

{# Whether `z` is beyond chance among so many tests: Bonferroni's correction, with exp(-z²/2) as a bound on the tails. #}
{% macro beyond_chance(z, tests, false_alarms) %}
{{ z | safe }} ** 2 / 2 > ln({{ tests | safe }} / {{ false_alarms }})
{% endmacro %}
