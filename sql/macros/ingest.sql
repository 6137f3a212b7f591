{# What the tables of the ingest step share. Import it `with context`. #}

{# For each table: its kind of source, what makes two of a user's rows the same, and which of those is kept. #}
{% set EARLIEST = 'ts, file_id, part, line' %}
{% set LATEST_WORD = '(as_of, file_id, part, line) DESC' %}
{% set KEEPS_FILE_ORDER = 'true' if config.ingest.keep_file_order else 'source_session_id IS NOT NULL' %}
{% set TABLES = {
    'events': {
        'kind': 'events', 'timed': true, 'same': 'tiebreak',
        'best': 'ts, screen, event, segment, source_session_id, properties::VARCHAR,'
            ~ ' CASE WHEN ' ~ KEEPS_FILE_ORDER ~ ' THEN line END, file_id, part, line',
    },
    'heart_rate': {'kind': 'heart_rate', 'timed': true, 'same': 'tiebreak', 'best': EARLIEST},
    'self_efficacy': {'kind': 'self_efficacy', 'timed': true, 'same': 'tiebreak', 'best': EARLIEST},
    'activity_summaries': {'kind': 'activity', 'timed': false, 'same': 'day', 'best': LATEST_WORD},
    'external_factors': {'kind': 'external_factors', 'timed': false, 'same': 'day, factor', 'best': LATEST_WORD},
    'goals_given': {'kind': 'goals_given', 'timed': false, 'same': 'day', 'best': LATEST_WORD},
} %}

{% macro landed(table) %}
{% if table == 'events' %}
(FROM landed_events UNION ALL BY NAME SELECT * EXCLUDE (claimed_at) FROM claimed_events
{% if shards > 1 %} WHERE in_shard(user_id){% endif %})
{% elif table == 'goals_given' %}
(SELECT *, week_start AS day FROM landed_goals_given)
{% else %}
{{ ('landed_' ~ TABLES[table].kind) | name }}
{% endif %}
{% endmacro %}

{# Sunday's run issues the next week's goals, so it sees what the app will show then. #}
{% macro last_day(table) %}({{ day }}{% if table == 'goals_given' %} + 1{% endif %}){% endmacro %}

{% macro is_listed_for_exclusion(user_id) %}
(false
{% for pattern in config.ingest.exclude_users %}
    OR {{ user_id | safe }} LIKE {{ pattern | replace('\\', '\\\\') | replace('%', '\\%') | replace('_', '\\_') | replace('*', '%') }} ESCAPE '\'
{% endfor %})
{% endmacro %}

{# Each user's latest row in each source. Across sources the latest value wins, and any flag does. #}
{% macro known_users() %}
WITH latest AS (
    SELECT landed_users.*, (as_of, file_id, part, line) AS recency
    FROM landed_users JOIN source_files USING (file_id)
    QUALIFY row_number() OVER (PARTITION BY user_id, source ORDER BY recency DESC) = 1
)
SELECT
    user_id,
    {% for column in ['segment', 'timezone', 'age', 'birth_date', 'programme_start', 'training_days'] %}
    arg_max({{ column | name }}, recency) AS {{ column | name }},
    {% endfor %}
    NULL AS signed_up, NULL AS completed, NULL AS max_heart_rate,
    bool_or(opted_out) AS opted_out,
    bool_or(is_excluded) OR {{ is_listed_for_exclusion('user_id') }} AS is_excluded
FROM latest
GROUP BY user_id
{% endmacro %}

{% macro local_day() %}
CASE
    WHEN is_wall_clock OR coalesce(u.timezone, {{ config.timezone }}) = 'UTC' THEN r.day
    ELSE timezone(coalesce(u.timezone, {{ config.timezone }}), make_timestamptz(epoch_us(r.ts)))::DATE
END
{% endmacro %}

{# Landed rows on their users' own days, from `first` on, with `is_excluded`. A landed row's day is in UTC, and so
   at most one off. `rough_day` is exact only around `first` and the run's day, which is all that a filter needs. #}
{% macro placed(rows, timed, first, margin=1) %}
SELECT
    {% if timed %}
    r.* REPLACE (
        CASE WHEN is_wall_clock THEN make_timestamp(epoch_us(timezone(coalesce(u.timezone, {{ config.timezone }}), ts))) ELSE ts END AS ts,
        {{ local_day() }} AS day
    ),
    CASE WHEN r.day > {{ first }} AND r.day < {{ day }} THEN r.day ELSE {{ local_day() }} END AS rough_day,
    {% else %}
    r.*,
    r.day AS rough_day,
    {% endif %}
    coalesce(u.is_excluded, {{ is_listed_for_exclusion('r.user_id') }}) AS is_excluded
FROM {{ rows }} AS r
LEFT JOIN (
    SELECT user_id, timezone, is_excluded FROM known_users WHERE is_excluded OR timezone <> {{ config.timezone }}
) AS u USING (user_id)
WHERE r.day >= {{ first }} - {{ margin }}
{% endmacro %}

{% macro placed_rows(table, first) %}({{ placed(landed(table), TABLES[table].timed, first) }}){% endmacro %}

{# The ids that are used both before the day `first` and from it on: an event may be sent again with a later time. #}
{% macro ids_used_before(first) %}
SELECT user_id, tiebreak FROM {{ landed('events') }}
WHERE has_id AND day < {{ first }} - 1
    AND tiebreak IN (SELECT tiebreak FROM {{ landed('events') }} WHERE has_id AND day >= {{ first }} - 1)
{% endmacro %}

{# Whether a row may have a repeat. Few do, and finding their hashes first spares sorting or grouping the rest. #}
{% macro may_repeat(table, first) %}
{% if TABLES[table].timed %}
tiebreak IN (SELECT tiebreak FROM {{ landed(table) }} WHERE day >= {{ first }} - 1 GROUP BY ALL HAVING count(*) > 1)
{% else %}
true
{% endif %}
{% endmacro %}

{# Where each repeat of another row is. #}
{% macro duplicates(table, first) %}
SELECT file_id, part, line
FROM {{ placed_rows(table, first) }}
WHERE {{ may_repeat(table, first) }}
QUALIFY row_number() OVER (PARTITION BY user_id, {{ TABLES[table].same | safe }} ORDER BY {{ TABLES[table].best | safe }}) > 1
{% if table == 'events' and first.year > 1900 %}
UNION
SELECT file_id, part, line
FROM {{ landed(table) }} SEMI JOIN ({{ ids_used_before(first) }}) USING (user_id, tiebreak)
WHERE day >= {{ first }} - 1
{% endif %}
{% endmacro %}

{% macro is_due(table) %}NOT is_excluded AND rough_day BETWEEN {{ since }} AND {{ last_day(table) }}{% endmacro %}

{% macro kept(table) %}
FROM {{ placed_rows(table, since) }}
ANTI JOIN ({{ duplicates(table, since) }}) USING (file_id, part, line)
WHERE {{ is_due(table) }}
{% endmacro %}

{# A row if the table's days from `since` do not add up. It counts distinct rows, where `kept` removes repeats. #}
{% macro unaccounted(table, day_column='day') %}
{% set same = TABLES[table].same | safe %}
SELECT 1
WHERE (SELECT count(*) FROM {{ table | name }} WHERE {{ day_column | name }} >= {{ since }}) <> (
    SELECT coalesce(sum(distinct_rows), 0) FROM (
        SELECT min(rough_day) AS rough_day, is_excluded, if(identity IS NULL, count(*), 1) AS distinct_rows
        FROM (
            SELECT rough_day, is_excluded, CASE WHEN {{ may_repeat(table, since) }} THEN (user_id, {{ same }}) END AS identity
            FROM {{ placed_rows(table, since) }}
            {% if table == 'events' and since.year > 1900 %}
            ANTI JOIN ({{ ids_used_before(since) }}) USING (user_id, tiebreak)
            {% endif %}
        )
        -- Rows that cannot repeat are only counted, by day.
        GROUP BY identity, is_excluded, if(identity IS NULL, rough_day, NULL)
    )
    WHERE {{ is_due(table) }}
)
{% endmacro %}

{# The first day that a night must redo: for new rows, and for users whose zone or exclusion changed. #}
{% macro first_day_to_redo(table) %}
{% set timed = TABLES[table].timed %}
SELECT least(
    {% if table == 'goals_given' %}{{ day }},{% endif %}
    {% for name, first in changed.items() if name not in ('known_users', 'source_files') %}{{ first }} - {{ timed | int }},{% endfor %}
    (
        SELECT min(day) - {{ timed | int }} FROM {{ landed(table) }}
        WHERE user_id IN (
            SELECT user_id FROM known_users AS now FULL JOIN published.known_users AS before USING (user_id)
            WHERE coalesce(now.is_excluded, false) <> coalesce(before.is_excluded, false)
            {% if timed %}
                OR coalesce(now.timezone, {{ config.timezone }}) <> coalesce(before.timezone, {{ config.timezone }})
            {% endif %}
        )
    )
)
{% endmacro %}

{# For each device and moment from the day `first`, the user who was logged in there, up to the run's day. #}
{% macro logins(first, devices, margin=0) %}
SELECT device_id, ts, min(user_id) AS user_id
FROM ({{ placed('landed_events' | name, true, first, margin) }})
WHERE rough_day <= {{ day }} AND device_id IN ({{ devices | safe }})
GROUP BY ALL
{% endmacro %}

{% macro latest_day(tables) %}
WITH known_users AS ({{ known_users() }})
SELECT max(day) FROM (
    {% for table in tables %}
    SELECT day, is_excluded FROM ({{ placed(table | name, table != 'landed_activity', since) }})
    {% if not loop.last %}UNION ALL{% endif %}
    {% endfor %}
)
WHERE is_excluded IS NOT TRUE AND day BETWEEN {{ since }} AND {{ day }}
{% endmacro %}
