-- The rows of earlier versions that a new version corrects. It may just as well be the next day's file, or a window
-- that has moved on; then the old rows stay.
WITH landed AS MATERIALIZED ({% include 'replaced_rows/landed.sql' %}),
paired AS MATERIALIZED (
    SELECT
        new_file_id, old_file_id, is_same_size, file_id = old_file_id AS is_old, part, line, user_id, ts, day,
        {{ ('id_hash' if 'id_hash' in kind.stored else 'CAST(NULL AS UBIGINT)') | safe }} AS id,
        hash(
            user_id, ts
            {% for column, name in kind.content.items() %}
            , CASE WHEN NOT list_contains(differing_columns, {{ name }}) THEN {{ column | name }} END
            {% endfor %}
        ) AS content
    FROM (SELECT *, unnest([new_file_id, old_file_id]) AS file_id FROM file_pairs) JOIN landed USING (file_id)
),
-- The rows of each version that the other lacks.
unmatched AS MATERIALIZED (
    SELECT * FROM paired SEMI JOIN (
        SELECT new_file_id, old_file_id, content FROM paired GROUP BY ALL HAVING bool_and(is_old) OR NOT bool_or(is_old)
    ) USING (new_file_id, old_file_id, content)
),
dropped AS (
    SELECT
        old.*,
        id IS NOT NULL AND hash(new_file_id, old_file_id, user_id, id) IN (
            SELECT hash(new_file_id, old_file_id, user_id, id) FROM unmatched WHERE NOT is_old AND id IS NOT NULL
        ) AS has_new_values,
        (new_file_id, old_file_id, user_id, day, line) IN (
            SELECT (new_file_id, old_file_id, user_id, day, line) FROM unmatched WHERE NOT is_old
        ) AS is_changed_in_place,
        fresh.first_ts AS first_fresh_ts
    FROM unmatched AS old
    LEFT JOIN (
        SELECT new_file_id, old_file_id, user_id, day, min(ts) AS first_ts FROM unmatched WHERE NOT is_old GROUP BY ALL
    ) AS fresh USING (new_file_id, old_file_id, user_id, day)
    WHERE is_old
),
missing AS (
    SELECT
        *,
        count(*) FILTER (NOT has_new_values) OVER (PARTITION BY new_file_id, old_file_id, day) AS missing_that_day,
        count(*) FILTER (NOT has_new_values) OVER (PARTITION BY new_file_id, old_file_id) AS missing_in_all
    FROM dropped
),
spans AS MATERIALIZED (
    SELECT
        new_file_id, old_file_id, user_id, day, grouping(user_id, day) AS level, count(*) FILTER (is_old) AS n_old,
        min(ts) FILTER (is_old) AS old_first, max(ts) FILTER (is_old) AS old_last,
        min(ts) FILTER (NOT is_old) AS new_first, max(ts) FILTER (NOT is_old) AS new_last,
        max(line) FILTER (NOT is_old) AS new_last_line
    FROM paired
    GROUP BY new_file_id, old_file_id, GROUPING SETS ((user_id), (day), ())
)
SELECT new_file_id AS file_id, old_file_id, part, line, missing.day
FROM missing
JOIN (SELECT * EXCLUDE (user_id, day) FROM spans WHERE level = 3) AS whole USING (new_file_id, old_file_id)
JOIN (SELECT * EXCLUDE (user_id) FROM spans WHERE level = 2) AS that_day USING (new_file_id, old_file_id, day)
JOIN (SELECT * EXCLUDE (day) FROM spans WHERE level = 1) AS own USING (new_file_id, old_file_id, user_id)
WHERE has_new_values
    -- Most of the day is repeated, and the row is in the time that the new version covers, for all and for its user.
    OR 2 * missing_that_day < that_day.n_old
        AND (
            ts > whole.new_first AND ts < whole.new_last
            OR whole.new_first = whole.old_first AND whole.new_last = whole.old_last AND line <= whole.new_last_line
        )
        AND (ts >= own.new_first OR own.new_last <= own.old_last OR own.new_last IS NULL OR first_fresh_ts <= whole.old_last)
    -- Most of the file is repeated, it has as many rows as before, and one of the user's stands in for this one.
    OR 2 * missing_in_all < whole.n_old AND is_same_size AND first_fresh_ts IS NOT NULL
        AND (is_changed_in_place OR whole.new_first >= whole.old_first AND whole.new_last <= whole.old_last)
