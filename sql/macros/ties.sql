{# Which timed rows repeat others, and the order of those at one instant. Few rows share their user and instant with
   another, so those are found first, by a hash, and only they are compared and sorted. #}

{# Rows that were written on a wall clock in the first pass through an hour that it repeats. Such a time is read as the
   second pass; the first shows where a file steps back once, or has each time in that hour twice. #}
{% macro first_passes(rows, kind) %}
{% set stream = 'user_id, file_id, part, day' ~ (', device_id' if 'device_id' in kind.stored else '') %}
SELECT file_id, part, line
FROM (
    SELECT
        *,
        CASE WHEN ts < lag(ts) OVER (PARTITION BY {{ stream | safe }} ORDER BY line) THEN line END AS step_back,
        line = min(line) OVER (PARTITION BY {{ stream | safe }}, ts) AS is_first_at_time
    FROM {{ rows | safe }} SEMI JOIN (
        SELECT * FROM (SELECT DISTINCT clock_zone, day FROM {{ rows | safe }} WHERE clock_zone <> 'UTC')
        WHERE epoch(timezone(clock_zone, day + INTERVAL 2 DAY)) - epoch(timezone(clock_zone, day - INTERVAL 1 DAY)) = 73 * 3600
    ) USING (clock_zone, day)
    WHERE file_order >= 0
        AND timezone(clock_zone, timezone('UTC', ts)) = timezone(clock_zone, timezone('UTC', ts - INTERVAL 1 HOUR))
)
WINDOW repeated_hour AS (PARTITION BY {{ stream | safe }})
QUALIFY CASE count(step_back) OVER repeated_hour
    WHEN 1 THEN line < min(step_back) OVER repeated_hour
    WHEN 0 THEN is_first_at_time AND count(*) OVER repeated_hour >= 4
        AND count(*) OVER repeated_hour = 2 * count(*) FILTER (is_first_at_time) OVER repeated_hour
END
{% endmacro %}

{# Of `rows`, which are placed: those that share an instant or an id, or whose time had to be moved.
   `earlier_ids` has the user and id of events before these rows. #}
{% macro ties(rows, kind, earlier_ids=none) %}
{% set id = 'id_hash' if earlier_ids else 'CAST(NULL AS UBIGINT)' %}
{% set content = kind.content | map('name') | join(', ') %}
WITH first_passes AS MATERIALIZED ({{ first_passes(rows, kind) }}),
timed AS NOT MATERIALIZED (
    SELECT
        candidates.* REPLACE (CASE WHEN first_passes.line IS NULL THEN ts ELSE ts - INTERVAL 1 HOUR END AS ts),
        first_passes.line IS NOT NULL AS was_moved,
        {{ id | safe }} AS id
    FROM {{ rows | safe }} AS candidates LEFT JOIN first_passes USING (file_id, part, line)
),
{% if earlier_ids %}
seen_ids AS MATERIALIZED (SELECT hash(user_id, id_hash) FROM {{ earlier_ids | safe }}),
{% endif %}
tied AS (
    SELECT timed.*, columns_found, (first_at, last_at, file, part) AS file_start,
        count(*) OVER (PARTITION BY user_id, ts, file_id, part) AS n_in_file
    FROM timed JOIN source_files USING (file_id)
    WHERE was_moved OR hash(user_id, ts) IN (SELECT hash(user_id, ts) FROM timed GROUP BY ALL HAVING count(*) > 1)
        {% if earlier_ids %}
        OR hash(user_id, id) IN (
            SELECT hash(user_id, id) FROM timed WHERE id IS NOT NULL GROUP BY ALL HAVING count(*) > 1
            UNION ALL FROM seen_ids
        )
        {% endif %}
),
-- Of a row's copies, the one to keep is the fullest, then the one whose file best shows the order.
ranked AS (
    SELECT
        *,
        (
            -len(columns_found),
            {% if 'attributes' in kind.stored %}-CAST(cardinality(attributes) AS INTEGER), sequence IS NULL,{% endif %}
            file_order = 0, -n_in_file, file_start, file_id, line
        ) AS preference,
        -- A file that lacks a column says nothing of it, so that column is not compared.
        {% for column, name in kind.content.items() %}
        bool_and({{ column | name }} IS NOT NULL OR list_contains(columns_found, {{ name }})) OVER instant AS {{ ('all_have_' ~ column) | name }},
        {% endfor %}
    FROM tied
    WINDOW instant AS (PARTITION BY user_id, ts)
),
compared AS (
    SELECT
        *,
        CASE WHEN {% for column in kind.telling %}{{ ('all_have_' ~ column) | name }} OR {% endfor %}false
            THEN hash({% for column in kind.content %}CASE WHEN {{ ('all_have_' ~ column) | name }} THEN {{ column | name }} END, {% endfor %}0)
            ELSE hash({{ content }})
        END AS content,
        {% if earlier_ids %}
        id IS NOT NULL AND (
            row_number() OVER (PARTITION BY user_id, id ORDER BY ts, preference) > 1 OR hash(user_id, id) IN (FROM seen_ids)
        ) AS is_sent_again
        {% else %}
        false AS is_sent_again
        {% endif %}
    FROM ranked
),
-- Rows without an id count as often as they do in the one file that has most of them, and as those with an id do.
numbered AS (
    SELECT
        *,
        dense_rank() OVER (PARTITION BY user_id, ts, content, file_id, part, id IS NULL ORDER BY hash({{ content }}, variant)) AS copy,
        count(DISTINCT id) OVER (PARTITION BY user_id, ts, content) AS n_ids
    FROM compared
),
judged AS (
    SELECT *, CASE
        WHEN id IS NOT NULL THEN is_sent_again
        ELSE copy <= n_ids OR row_number() OVER (PARTITION BY user_id, ts, content, copy, id IS NULL ORDER BY preference) > 1
    END AS is_repeat
    FROM numbered
)
SELECT
    {{ kind.name }} AS kind, user_id, ts, day, file_id, part, line, is_repeat,
    row_number() OVER (
        PARTITION BY user_id, ts, is_repeat
        ORDER BY
            {% if 'sequence' in kind.stored %}
            sequence,
            CASE WHEN file_order <> 0 OR source_session_id IS NOT NULL OR {{ config.ingest.keep_file_order }}
                THEN (file_start, CASE WHEN file_order < 0 AND NOT {{ config.ingest.keep_file_order }} THEN -line ELSE line END) END,
            {% endif %}
            -- A hash favours no screen. DuckDB's own may change between its releases.
            md5(concat_ws(chr(31), user_id, ts, {{ content }}, id)), preference
    ) - 1 AS tiebreak
FROM judged
WHERE day BETWEEN {{ since }} AND {{ day }}
{% endmacro %}
