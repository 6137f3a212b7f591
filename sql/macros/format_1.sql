{# Landed rows of lake format 1, in the columns of today. Their `tiebreak` was a hash of the id, or else of the whole row. #}

{% macro in_columns_of(kind, rows) %}
SELECT * FROM ({{ rows }})
UNION ALL BY NAME
SELECT {% for name, column in config.ingest.kinds[kind].stored.items() %}CAST(NULL AS {{ column.type | safe }}) AS {{ name | name }}, {% endfor %}
WHERE false
{% endmacro %}

{% macro timed(kind, table) %}
{% set rows %}SELECT *, tiebreak & 4294967295 AS variant, 0 AS file_order FROM published.{{ table | name }}{% endset %}
{{ in_columns_of(kind, rows) }}
{% endmacro %}

{% macro stated(kind, table) %}
{% set rows %}SELECT *, 0 AS variant, least(CAST(as_of AS DATE), {{ day }}) AS stated_on FROM published.{{ table | name }}{% endset %}
{{ in_columns_of(kind, rows) }}
{% endmacro %}

{% macro events(table) %}
{% set segment_sources = config.sources | selectattr('preset', 'eq', 'segment') | map(attribute='name') | list %}
{% set rows %}
-- The `name` in Segment's table of identify calls is a person's, and was taken for a screen.
SELECT
    * REPLACE (CASE WHEN is_identify THEN 'identify' ELSE event END AS event, CASE WHEN NOT is_identify THEN screen END AS screen),
    CASE WHEN has_id THEN tiebreak END AS id_hash,
    CASE WHEN has_id THEN 0 ELSE tiebreak & 4294967295 END AS variant,
    CAST(MAP {} AS MAP(VARCHAR, VARCHAR)) AS attributes,
    coalesce(orders.direction, 0) AS file_order
FROM (
    SELECT *, event IS NULL AND file_id IN (
        SELECT file_id FROM published.source_files
        WHERE list_contains(CAST({{ segment_sources }} AS VARCHAR[]), source) AND file ILIKE '%identifies%'
    ) AS is_identify
    FROM published.{{ table | name }}
)
LEFT JOIN (
    SELECT file_id, part, CASE WHEN NOT bool_or(ts < last_ts) THEN 1 WHEN NOT bool_or(ts > last_ts) THEN -1 END AS direction
    FROM (SELECT file_id, part, ts, lag(ts) OVER (PARTITION BY file_id, part ORDER BY line) AS last_ts FROM published.{{ table | name }})
    GROUP BY ALL
) AS orders USING (file_id, part)
{% endset %}
{{ in_columns_of('events', rows) }}
{% endmacro %}
