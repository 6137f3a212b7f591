{#
A screen's name, given as SQL, with its ids folded: `/patients/kim@example.org/results?tab=2` is `/patients/:id/results`.
Emails and UUIDs are folded in any name. Numbers and tokens are folded only in a path, since `lesson_3` and `404` are names.
It is several regular expressions, so apply it to distinct names. It reads the setting config.navigation.fold_ids.
#}
{% macro fold_ids(name, config) %}
{% if config.navigation.fold_ids %}
CASE
    WHEN regexp_matches({{ name | safe }}, '^(#?/|[A-Za-z][\w+.-]*://|[^\s/]+/\S*$|[^\s?]+\?\S*=)')
    THEN array_to_string([{{ _folded_part("part") }} FOR part IN string_split({{ _anywhere(_bare_path(name)) }}, '/')], '/')
    ELSE {{ _anywhere(name) }}
END
{% else %}
{{ name | safe }}
{% endif %}
{% endmacro %}

{# Without the query string, the fragment (but `#/route` is a path), `;parameters` and a login before the host. #}
{% macro _bare_path(url) %}
regexp_replace(regexp_replace({{ url | safe }}, '(?s)([?;]|#([^/!]|$)).*', ''), '://[^/]*@', '://')
{% endmacro %}

{% macro _anywhere(text) %}
regexp_replace(
    {{ text | safe }},
    '(?i)[\pL\d._%+''-]+(@|%40|%2540)[\pL\d-]+(\.[\pL\d-]+)*\.\pL{2,}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}',
    ':id',
    'g'
)
{% endmacro %}

{% macro _folded_part(part) %}
CASE
    -- A number, date or phone number; a handle; a hash; a token, in which letters and digits keep alternating.
    WHEN regexp_full_match({{ part | safe }}, '(\+|%2B)?\d[\d .:_-]*|@.+|[\da-fA-F]{16,}') THEN ':id'
    WHEN regexp_full_match({{ part | safe }}, '[\w.=%+~-]{8,}') AND (
        regexp_matches({{ part | safe }}, '\d[A-Za-z]+\d+[A-Za-z]|[A-Za-z]\d+[A-Za-z]+\d')
        OR regexp_full_match({{ part | safe }}, '[\da-f]*(\d[a-f]|[a-f]\d)[\da-f]*')
        OR regexp_matches({{ part | safe }}, '[A-Za-z\d]{20}')
            AND regexp_matches({{ part | safe }}, '\d.|[a-z][A-Z]{2}.*[a-z][A-Z]{2}')
    ) THEN ':id'
    ELSE regexp_replace(regexp_replace({{ part | safe }}, '^\d+(\.[a-z]+$|-)', ':id\1'), '\d{3,}(-\d+)*', ':id', 'g')
END
{% endmacro %}
