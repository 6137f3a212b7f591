{% from "macros/feed_parts.sql" import in_each_part %}
{% set days_back = 7 * config.feed.weeks %}

WITH silences AS (
    SELECT kind, user_id, previous_day AS last_seen, day AS back_on FROM feed_days WHERE day > previous_day + 1
    UNION ALL
    SELECT kind, user_id, max(day), {{ day }} + 1 FROM feed_days GROUP BY kind, user_id
),

-- Each silence that an outage of any part falls into.
crossed AS (
    SELECT
        silences.kind,
        user_id,
        last_seen,
        attribute AS down_attribute,
        value AS down_value,
        greatest(first_day, last_seen + 1) AS first_day,
        least(last_day, back_on - 1) AS last_day
    FROM silences
    JOIN feed_outages AS outage ON silences.kind = outage.kind AND last_seen < last_day AND back_on > first_day
    WHERE last_seen + 1 < back_on AND last_seen >= first_day - {{ config.engagement.max_gap_days }}
),

with_source AS (
    SELECT crossed.*, source
    FROM crossed
    JOIN feed_days ON crossed.kind = feed_days.kind AND crossed.user_id = feed_days.user_id AND last_seen = day
),

-- Someone with two devices may have gone back to the one that is down.
affected AS (
    SELECT kind, user_id, first_day, last_day
    FROM ({{ in_each_part("with_source", "user_attributes", "last_seen", days_back) }})
    WHERE attribute = down_attribute AND value = down_value
    UNION ALL
    -- Of a day with several values only the last is kept, and any part may be among the others.
    SELECT kind, user_id, first_day, last_day
    FROM crossed
    SEMI JOIN (FROM event_attributes WHERE is_mixed) AS mixed
        ON crossed.user_id = mixed.user_id
        AND down_attribute = mixed.attribute
        AND mixed.day BETWEEN last_seen - {{ days_back }} AND last_seen
),

hidden AS (
    SELECT
        if(kind = 'events', 'events', 'exercise') AS feed,
        user_id,
        first_day,
        last_day,
        first_day > max(last_day) OVER (in_order ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) + 1 AS starts_anew
    FROM affected
    WINDOW in_order AS (PARTITION BY feed, user_id ORDER BY first_day, last_day)
)

SELECT feed, user_id, min(first_day) AS first_day, max(last_day) AS last_day
FROM (SELECT *, count(*) FILTER (starts_anew) OVER (PARTITION BY feed, user_id ORDER BY first_day) AS spell FROM hidden)
GROUP BY feed, user_id, spell
