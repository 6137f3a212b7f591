{# Which timed rows repeat others, and the order of those at one instant. Few rows share their user and instant with
   another, so those are found first, by a hash, and only they are compared and sorted. #}

{% import 'macros/ingest.sql' as ingest with context %}

{# The values that a query of one column gives more than once. Sorting them takes half the time of grouping. #}
{% macro repeated(query) %}
SELECT value FROM (FROM ({{ query | safe }}) AS given(value) ORDER BY value) QUALIFY value = lag(value) OVER ()
{% endmacro %}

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
        SELECT * FROM (SELECT DISTINCT clock_zone, day FROM {{ rows | safe }} WHERE is_wall_clock OR read_in_zone IS NOT NULL)
        WHERE epoch(timezone(clock_zone, day + INTERVAL 2 DAY)) - epoch(timezone(clock_zone, day - INTERVAL 1 DAY)) = 73 * 3600
    ) USING (clock_zone, day)
    WHERE file_order >= 0 AND (is_wall_clock OR read_in_zone IS NOT NULL)
        AND timezone(clock_zone, timezone('UTC', ts)) = timezone(clock_zone, timezone('UTC', ts - INTERVAL 1 HOUR))
)
WINDOW repeated_hour AS (PARTITION BY {{ stream | safe }})
QUALIFY CASE count(step_back) OVER repeated_hour
    WHEN 1 THEN line < min(step_back) OVER repeated_hour
    WHEN 0 THEN is_first_at_time AND count(*) OVER repeated_hour >= 4
        AND count(*) OVER repeated_hour = 2 * count(*) FILTER (is_first_at_time) OVER repeated_hour
END
{% endmacro %}

{# Of `rows`, which are in UTC: those that share an instant or an id, or whose time had to be moved.
   `earlier_ids` has the user and id of events before these rows. #}
{% macro ties(rows, kind, earlier_ids=none) %}
{% set id = 'id_hash' if earlier_ids else 'CAST(NULL AS UBIGINT)' %}
{% set content = kind.content | map('name') | join(', ') %}
{# It rises with time, as most logs do, and so sorts faster than a plain hash. #}
{% set user_and_time = '((epoch_us(ts) >> 28) << 38) + CAST(hash(user_id, ts) >> 26 AS BIGINT)' | safe %}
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
crowded AS MATERIALIZED ({{ repeated('SELECT %s FROM timed' | format(user_and_time)) }}),
not_alone AS NOT MATERIALIZED (
    FROM timed
    WHERE was_moved OR {{ user_and_time }} IN (FROM crowded)
        {% if earlier_ids %}
        OR hash(user_id, id) IN (
            ({{ repeated('SELECT hash(user_id, id) FROM timed WHERE id IS NOT NULL') }})
            UNION ALL FROM seen_ids
        )
        {% endif %}
),
-- Sorting is most of the work, so from here on a row is a few numbers.
tied AS MATERIALIZED (
    SELECT
        user_id, ts, day, file_id, part, line, file_start,
        hash(user_id, ts) AS instant,
        CASE WHEN id IS NOT NULL THEN hash(user_id, id) END AS id,
        hash({{ content }}, variant) AS whole_row,
        -- A hash favours no screen. DuckDB's own may change between its releases.
        md5_number_lower(concat_ws(chr(31), user_id, epoch_us(ts), {{ content }}, id)) AS place_by_content,
        {% for column, name in kind.content.items() %}
        hash({{ column | name }}) AS {{ column | name }},
        {{ column | name }} IS NOT NULL OR list_contains(columns_found, {{ name }}) AS {{ ('has_' ~ column) | name }},
        {% endfor %}
        {% if 'sequence' in kind.stored %}
        sequence,
        CASE WHEN file_order < 0 AND NOT {{ config.ingest.keep_file_order }} THEN -line
            WHEN file_order > 0 OR timed.source_session_id IS NOT NULL OR {{ config.ingest.keep_file_order }} THEN line
        END AS place_in_file,
        2 * (len(columns_found) + CAST(cardinality(attributes) AS BIGINT)) + CAST(place_in_file IS NOT NULL AS BIGINT) AS fullness
        {% else %}
        CAST(NULL AS BIGINT) AS sequence, CAST(NULL AS BIGINT) AS place_in_file, len(columns_found) AS fullness
        {% endif %}
    FROM {{ ingest.on_local_days('not_alone') }} AS timed
    LEFT JOIN (
        SELECT file_id, columns_found, row_number() OVER (ORDER BY first_at, last_at, file, file_id) AS file_start FROM source_files
    ) USING (file_id)
),
-- A file that lacks a column says nothing of it, so that column is not compared.
compared AS (
    SELECT
        tied.* EXCLUDE ({{ content }}), n_in_file,
        CASE WHEN {% for column in kind.telling %}shared.{{ ('has_' ~ column) | name }} OR {% endfor %}false
            THEN hash(instant{% for column in kind.content %}, CASE WHEN shared.{{ ('has_' ~ column) | name }} THEN {{ column | name }} END{% endfor %})
            ELSE hash(instant, {{ content }})
        END AS content
    FROM tied
    JOIN (
        SELECT instant{% for column in kind.content %}, bool_and({{ ('has_' ~ column) | name }}) AS {{ ('has_' ~ column) | name }}{% endfor %}

        FROM tied GROUP BY instant
    ) AS shared USING (instant)
    JOIN (SELECT instant, file_id, part, count(*) AS n_in_file FROM tied GROUP BY ALL) USING (instant, file_id, part)
),
{# Of a row's copies, the one to keep is the fullest, then the one whose file best shows the order. #}
{% set best_first = 'fullness DESC, n_in_file DESC, file_start, part, line' %}
-- An id's rows are numbered in time. Others are numbered within their file, where equal rows share a number.
numbered AS (
    SELECT *, dense_rank() OVER (PARTITION BY content, file_id, part ORDER BY whole_row) AS copy FROM compared WHERE id IS NULL
    {% if earlier_ids %}
    UNION ALL
    SELECT *, row_number() OVER (PARTITION BY id ORDER BY ts, {{ best_first | safe }}) + CAST(id IN (FROM seen_ids) AS INTEGER)
    FROM compared WHERE id IS NOT NULL
    {% endif %}
),
-- Rows without an id count as often as they do in the one file that has most of them, less the times with an id.
judged AS (
    SELECT *, CASE
        WHEN id IS NOT NULL THEN copy > 1
        ELSE copy <= count(*) FILTER (id IS NOT NULL AND copy = 1) OVER alike OR copy IS NOT DISTINCT FROM lag(copy) OVER alike AND lag(id) OVER alike IS NULL
    END AS is_repeat
    FROM numbered
    WINDOW alike AS (PARTITION BY content ORDER BY id IS NULL, copy, {{ best_first | safe }} ROWS UNBOUNDED PRECEDING)
)
SELECT
    {{ kind.name }} AS kind, user_id, ts, day, file_id, part, line, is_repeat,
    row_number() OVER (
        PARTITION BY instant
        ORDER BY is_repeat, sequence, CASE WHEN place_in_file IS NOT NULL THEN file_start << 24 | part END, place_in_file,
            place_by_content, copy
    ) - 1 AS tiebreak
FROM judged
WHERE day BETWEEN {{ since }} AND {{ day }}
{% endmacro %}
