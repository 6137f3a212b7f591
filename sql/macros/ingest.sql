{# What the tables of the ingest step share. Import it `with context`. Arguments called `rows` are relations. #}

{% macro is_listed_for_exclusion(user_id) %}
(false
{% for pattern in config.ingest.exclude_users %}
    OR {{ user_id | safe }} LIKE {{ pattern | replace('\\', '\\\\') | replace('%', '\\%') | replace('_', '\\_') | replace('*', '%') }} ESCAPE '\'
{% endfor %})
{% endmacro %}

{% macro is_excluded(user_id) %}
({{ user_id | safe }} IN (SELECT user_id FROM known_users WHERE is_excluded) OR {{ is_listed_for_exclusion(user_id) }})
{% endmacro %}

{# Landed rows, less those that a later version of their file replaced. #}
{% macro standing(rows) %}
(FROM {{ rows | safe }} ANTI JOIN (SELECT old_file_id AS file_id, part, line FROM replaced_rows) USING (file_id, part, line))
{% endmacro %}

{# Landed events under the person that they belong to. #}
{% macro owned_events(landed, claimed) %}
(
    SELECT * FROM {{ landed | name }} WHERE user_id NOT IN (SELECT alias FROM user_aliases)
    UNION ALL BY NAME
    SELECT {{ config.ingest.kinds.events.stored | map('name') | join(', ') }} FROM {{ claimed | name }}
    {% if shards > 1 %} WHERE in_shard(user_id){% endif %}
)
{% endmacro %}

{# Timed rows with `ts` in UTC. A landed row's day is at most one off, so the result is whole from the day `first`.
   `clock_zone` is the zone of a time that was written without an offset. #}
{% macro in_utc(rows, first) %}
{% set zone %}coalesce(zones.timezone, {{ config.timezone }}){% endset %}
(
    SELECT
        landed.* REPLACE (CASE WHEN is_wall_clock THEN make_timestamp(epoch_us(timezone({{ zone }}, ts))) ELSE ts END AS ts),
        CASE WHEN is_wall_clock THEN {{ zone }} ELSE read_in_zone END AS clock_zone
    FROM (FROM {{ rows | safe }} WHERE day >= {{ first }} - 1) AS landed
    LEFT JOIN user_zones AS zones ON zones.user_id = CASE WHEN is_wall_clock THEN landed.user_id END
        AND day >= zones.valid_from AND day < zones.valid_until
)
{% endmacro %}

{# Rows in UTC, on their users' own days. Looking up a zone's rules is slow, and matters only close to midnight. #}
{% macro on_local_days(rows) %}
{% set zone %}coalesce(zones.timezone, {{ config.timezone }}){% endset %}
{% set usual_zone %}(SELECT {{ config.timezone }} AS timezone){% endset %}
{% set earliest, latest = day_at('least_offset'), day_at('most_offset') %}
(
    SELECT timed.* REPLACE (
        CASE
            WHEN is_wall_clock OR {{ zone }} = 'UTC' THEN day
            WHEN day >= DATE '1990-01-02' AND {{ earliest }} = {{ latest }} THEN {{ earliest }}
            ELSE CAST(timezone({{ zone }}, timezone('UTC', ts)) AS DATE)
        END AS day
    )
    FROM {{ rows | safe }} AS timed
    LEFT JOIN user_zones AS zones ON zones.user_id = timed.user_id AND ts >= zones.from_ts AND ts < zones.until_ts
    {% if config.timezone != 'UTC' %}, {{ offsets(usual_zone) }} AS usual{% endif %}
)
{% endmacro %}

{% macro day_at(offset) -%}
CAST(make_timestamp(epoch_us(ts) + {% if config.timezone == 'UTC' %}zones.{{ offset | name }}{% else %}coalesce(zones.{{ offset | name }}, usual.{{ offset | name }}){% endif %}) AS DATE)
{%- endmacro %}

{# For each `timezone` of some rows, how far its clocks have been from UTC since 1990, in microseconds. #}
{% macro offsets(zones) %}
(
    SELECT timezone, min(ahead) AS least_offset, max(ahead) AS most_offset
    FROM (
        SELECT timezone, epoch_us(timezone(timezone, week)) - epoch_us(week) AS ahead
        FROM (SELECT DISTINCT timezone FROM {{ zones | safe }}),
            (SELECT to_timestamp(second) AS week FROM range(631152000, 2524608000, 604800) AS weeks(second))
    )
    GROUP BY timezone
)
{% endmacro %}

{% macro placed(rows, first) %}{{ on_local_days(in_utc(rows, first)) }}{% endmacro %}

{# The timed rows that are due in a public table, each once, with a `tiebreak`. #}
{% macro kept(rows, ties) %}
(
    SELECT due.* REPLACE (coalesce(ties.ts, due.ts) AS ts), coalesce(ties.tiebreak, 0) AS tiebreak
    FROM {{ placed(standing(rows), since) }} AS due
    LEFT JOIN (FROM {{ ties | name }} WHERE day >= {{ since }}) AS ties USING (file_id, part, line)
    WHERE due.day BETWEEN {{ since }} AND {{ day }} AND ties.is_repeat IS NOT TRUE AND NOT {{ is_excluded('due.user_id') }}
)
{% endmacro %}

{# A row unless the table has as many rows as were landed and are due, less the repeats. #}
{% macro unaccounted(table, rows, ties, kind) %}
SELECT 1
WHERE (SELECT count(*) FROM {{ table | name }} WHERE day >= {{ since }}) <> (
    SELECT count(*) FROM {{ placed(standing(rows), since) }} AS due
    WHERE day BETWEEN {{ since }} AND {{ day }} AND NOT {{ is_excluded('due.user_id') }}
) - (
    SELECT count(*) FROM {{ ties | name }} AS ties
    WHERE kind = {{ kind }} AND is_repeat AND day >= {{ since }} AND NOT {{ is_excluded('ties.user_id') }}
)
{% endmacro %}

{# The statements that are due, with their source's name and a `recency`. #}
{% macro statements(rows, day_column, first, last) %}
(
    SELECT stated.*, source, (stated.as_of, file_id, part, line) AS recency
    FROM {{ standing(rows) }} AS stated JOIN source_files USING (file_id)
    WHERE {{ day_column | name }} BETWEEN {{ first }} AND {{ last }} AND NOT {{ is_excluded('stated.user_id') }}
)
{% endmacro %}

{# A row for each subject of a statement that the table lacks. #}
{% macro unstated(table, statements, about) %}
SELECT user_id, {{ about | safe }} FROM {{ statements }}
EXCEPT
SELECT user_id, {{ about | safe }} FROM {{ table | name }} WHERE {{ about.split(',')[0] | name }} >= {{ since }}
{% endmacro %}

{# The rows that a table has gained or lost since it was last published, of those for which `among` holds. #}
{% macro differences(table, columns, among=true) %}
(
    SELECT {{ columns | safe }} FROM (
        SELECT {{ columns | safe }}, 1 AS side FROM {{ table | name }} WHERE {{ among }}
        UNION ALL SELECT {{ columns | safe }}, -1 FROM published.{{ table | name }} WHERE {{ among }}
    )
    GROUP BY ALL HAVING sum(side) <> 0
)
{% endmacro %}

{# The first day that a night must redo: for rows that came, went or were replaced, for users whose zone or exclusion
   changed, and for files whose source was renamed. #}
{% macro first_day_to_redo(tables, kinds, day_column='day') %}
{% set margin = config.ingest.kinds[kinds[0]].is_timed | int %}
WITH moved AS (
    SELECT user_id, DATE '1900-01-01' AS valid_from
    FROM {{ differences('known_users', 'user_id', 'is_excluded' | name) }}
    {% if margin %}
    UNION ALL
    SELECT user_id, valid_from
    FROM {{ differences('user_zones', 'user_id, timezone, valid_from, valid_until', 'user_zones' in changed) }}
    {% endif %}
)
SELECT least(
    {% for table in tables %}
    {% if table in changed %}{{ changed[table] }},{% endif %}
    (
        SELECT min({{ day_column | name }}) FROM {{ table | name }} JOIN moved USING (user_id)
        WHERE {{ day_column | name }} >= valid_from - 1
    ),
    {% endfor %}
    (SELECT min(day) FROM {{ differences('replaced_rows', 'kind, day, file_id') }} WHERE kind IN {{ kinds }}),
    (
        SELECT CAST(min(now.first_at) AS DATE) FROM source_files AS now JOIN published.source_files AS before USING (file_id)
        WHERE now.kind IN {{ kinds }} AND (now.source, now.preset) IS DISTINCT FROM (before.source, before.preset)
    )
) - {{ margin }}
{% endmacro %}

{# Each landed row's user and local day, by the latest word on users. It reads no derived table, so it works while
   files are being landed. #}
{% macro local_days(table, first) %}
(
    SELECT
        landed.user_id,
        {% if table in config.ingest.timed_tables %}
        CASE WHEN is_wall_clock OR coalesce(stated.timezone, {{ config.timezone }}) = 'UTC' THEN day
            ELSE CAST(timezone(coalesce(stated.timezone, {{ config.timezone }}), timezone('UTC', ts)) AS DATE) END AS day,
        {% else %}
        day,
        {% endif %}
        coalesce(stated.is_excluded, false) OR {{ is_listed_for_exclusion('landed.user_id') }} AS is_excluded
    FROM (FROM {{ table | name }} WHERE day >= {{ first }} - 1) AS landed
    LEFT JOIN (
        SELECT user_id, arg_max(timezone, (as_of, file_id, line)) AS timezone,
            arg_max(is_excluded, (as_of, file_id, is_excluded)) AS is_excluded
        FROM landed_users GROUP BY user_id
    ) AS stated USING (user_id)
)
{% endmacro %}
