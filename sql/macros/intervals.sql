{# In a SELECT list, the two ends of Wilson's 95% interval for the share `hits` / `tries`. All four are columns' names. #}
{% macro wilson(hits, tries, low, high) %}
{% set hits, tries, z = hits | name, tries | name, 1.959964 %}
{% set centre %}({{ hits }} + {{ z * z / 2 }}){% endset %}
{% set margin %}{{ z }} * sqrt({{ hits }} * (1 - {{ hits }} / {{ tries }}) + {{ z * z / 4 }}){% endset %}
if({{ hits }} = 0, 0, ({{ centre }} - {{ margin }}) / ({{ tries }} + {{ z * z }})) AS {{ low | name }},
if({{ hits }} = {{ tries }}, 1, ({{ centre }} + {{ margin }}) / ({{ tries }} + {{ z * z }})) AS {{ high | name }}
{% endmacro %}
