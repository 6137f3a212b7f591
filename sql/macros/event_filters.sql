{# The config's event filters, as conditions on a row of `events`. Each is true or false, never NULL.
   In a screen, `:id` stands for any text, so that a folded name copied from `transitions` matches. #}

{% macro matches(filter) %}
coalesce(
    true
    {% if filter.screen %} AND {{ _one_of("screen", filter.screen | map("replace", ":id", "*") | list) }} {% endif %}
    {% if filter.event %} AND {{ _one_of("event", filter.event) }} {% endif %}
    {% for name, values in filter.properties.items() %} AND {{ _one_of(_property(name), values) }} {% endfor %}
    {% for name, bounds in filter.ranges.items() %}
    AND {{ number(name) }} IS NOT NULL
    {% if bounds.min is not none %} AND {{ number(name) }} >= {{ bounds.min }} {% endif %}
    {% if bounds.max is not none %} AND {{ number(name) }} <= {{ bounds.max }} {% endif %}
    {% endfor %},
    false
)
{% endmacro %}

{# A property as a decimal, whose sum does not depend on the order of the rows. NULL if it is not a number. #}
{% macro number(name) %}TRY_CAST({{ _property(name) }} AS DECIMAL(30, 9)){% endmacro %}

{% macro not_a_number(name) %}({{ _property(name) }} <> '' AND {{ number(name) }} IS NULL){% endmacro %}

{% macro _property(name) %}properties[{{ name }}]{% endmacro %}

{% macro _one_of(text, patterns) %}
(
    {% for pattern in patterns %}
    {% if "*" in pattern %}
    {% set escaped = pattern.replace("!", "!!").replace("%", "!%").replace("_", "!_") %}
    {{ text | safe }} LIKE {{ escaped.replace("*", "%") }} ESCAPE '!'
    {% else %}
    {{ text | safe }} = {{ pattern }}
    {% endif %}
    {% if not loop.last %} OR {% endif %}
    {% endfor %}
)
{% endmacro %}
