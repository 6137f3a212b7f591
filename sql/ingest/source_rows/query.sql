{% set shards, beginning = 1, day.min.replace(year=1900) %}
{% import 'macros/ingest.sql' as ingest with context %}
{% set kinds = config.ingest.kinds.values() | list %}
WITH timed AS (
    SELECT user_id, ts, day, is_wall_clock, read_in_zone, file_id, part, line
    FROM {{ ingest.owned_events('landed_events', 'claimed_events') }}
    {% for kind in kinds if kind.is_timed and kind.name != 'events' %}
    UNION ALL SELECT user_id, ts, day, is_wall_clock, read_in_zone, file_id, part, line FROM {{ kind.landed_table | name }}
    {% endfor %}
),
repeats AS (
    SELECT file_id, part, line FROM event_ties WHERE is_repeat
    UNION SELECT file_id, part, line FROM record_ties WHERE is_repeat
    UNION SELECT old_file_id, part, line FROM replaced_rows
    {% for kind in kinds if not kind.is_timed %}
    UNION (
        SELECT file_id, part, line
        FROM {{ ingest.standing(kind.landed_table) }} AS stated JOIN source_files USING (file_id)
        WINDOW subject AS (
            PARTITION BY user_id{% for column in kind.about %}, {{ column | name }}{% endfor %}{% for column in kind.one_of %}, {{ column | name }} IS NULL{% endfor %}
        )
        QUALIFY rank() OVER (
            subject ORDER BY stated.as_of DESC, file_id DESC,
            CASE WHEN NOT list_contains(CAST({{ config.sources | selectattr('same_day', 'eq', 'add') | map(attribute='name') | list }} AS VARCHAR[]), source)
                AND {{ 'action' not in kind.about }} THEN line END DESC
        ) > 1
    )
    {% endfor %}
),
landed AS (
    SELECT user_id, file_id, part, line, day > {{ day }} AS is_held FROM {{ ingest.placed('timed', beginning) }}
    UNION ALL SELECT user_id, file_id, part, line, true FROM landed_anonymous_events WHERE day > {{ day }} + 1
    UNION ALL SELECT user_id, file_id, part, line, true FROM landed_events
        WHERE day > {{ day }} + 1 AND user_id IN (SELECT alias FROM user_aliases)
    {% for kind in kinds if not kind.is_timed %}
    UNION ALL SELECT
        user_id, file_id, part, line,
        {% if kind.days_ahead is none %}false{% else %}{{ kind.day_column | name }} > {{ day }} + {{ kind.days_ahead }}{% endif %}
    FROM {{ kind.landed_table | name }}
    {% endfor %}
)
SELECT
    source, kind, file || parts[part] AS file, line,
    CASE
        -- A view's text is stored, so it must not spell out the config's ids.
        WHEN landed.user_id IN (SELECT user_id FROM excluded_users WHERE NOT is_pattern) OR regexp_full_match(landed.user_id, (
            SELECT string_agg(replace(regexp_escape(user_id), '\*', '.*'), '|') FROM excluded_users WHERE is_pattern
        )) THEN 'excluded'
        WHEN is_held THEN 'held'
        WHEN repeats.line IS NOT NULL THEN 'duplicate'
        ELSE 'kept'
    END AS fate,
    NULL AS reason
FROM landed LEFT JOIN repeats USING (file_id, part, line) JOIN source_files USING (file_id)
UNION ALL
SELECT rejected_rows.source, kind, rejected_rows.file, line, 'rejected', reason
FROM rejected_rows JOIN source_files USING (file_id)
