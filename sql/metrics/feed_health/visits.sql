{# One row for each part of a feed that has ever been large enough to judge, with its counts as lists. #}
WITH counts AS NOT MATERIALIZED (FROM feed_counts WHERE day <= {{ day }}),

judged AS (
    SELECT kind, attribute, value
    FROM counts
    WHERE gap_days = 0
    GROUP BY kind, attribute, value, day
    HAVING sum(n_users) >= {{ config.feed.min_expected_users }} OR attribute = 'all'
)

SELECT
    attribute,
    value,
    list(CAST({{ day }} - day AS INTEGER)) AS days_ago,
    list(habit) AS habit,
    list(gap_days) AS gap_days,
    list(n_users) AS n_users
FROM counts SEMI JOIN judged USING (kind, attribute, value)
WHERE kind = $kind
GROUP BY ALL
