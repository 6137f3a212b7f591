{% from "macros/event_filters.sql" import matches, number %}
{% set app = config.metrics.app %}
{% set timed = app.items() | selectattr("1.kind", "eq", "time") | list %}
{% set counted = app.items() | rejectattr("1.kind", "eq", "time") | list %}

WITH open_sessions AS NOT MATERIALIZED (FROM sessions WHERE last_day >= {{ since }}),

own_events AS NOT MATERIALIZED (FROM events WHERE is_passive IS NOT TRUE),

open_events AS NOT MATERIALIZED (FROM own_events WHERE day >= (SELECT min(day) FROM open_sessions)),

-- Only the few sessions that cross midnight need their events read to be split into days.
split_sessions AS (
    SELECT session_id, event.user_id, event.day, starts, started_at, count(*) AS n_events, max(ts) AS until
    FROM open_events AS event
    JOIN (
        SELECT *, day + CAST(nth_day AS INTEGER) AS covered_day, nth_day = 0 AS starts
        FROM (SELECT *, unnest(range(last_day - day + 1)) AS nth_day FROM open_sessions WHERE day < last_day)
    ) AS session
        ON event.user_id = session.user_id
        AND event.day = covered_day
        AND event.source_session_id IS NOT DISTINCT FROM session.source_session_id
        AND ts BETWEEN started_at AND ended_at
    GROUP BY ALL
),

session_days AS (
    SELECT user_id, day, true AS starts, n_events, epoch_us(ended_at) - epoch_us(started_at) AS microseconds
    FROM open_sessions
    WHERE day = last_day
    UNION ALL
    SELECT user_id, day, starts, n_events, epoch_us(until) - epoch_us(lag(until, 1, started_at) OVER session)
    FROM split_sessions
    WINDOW session AS (PARTITION BY session_id ORDER BY until, day)
),

new_days AS (
    SELECT
        user_id,
        day,
        count_if(starts) AS sessions,
        sum(n_events) AS actions,
        sum(microseconds) / 1e6 AS connection_seconds
    FROM session_days
    WHERE day >= {{ since }}
    GROUP BY ALL
),

{% if counted %}
counted AS (
    SELECT
        user_id,
        day,
        {% for name, metric in counted %}
        sum(CASE WHEN {{ matches(metric.where) }} THEN {{ number(metric.property) if metric.kind == "sum" else 1 }} END)
            AS {{ name | name }},
        {% endfor %}
    FROM own_events
    WHERE day >= {{ since }}
    GROUP BY user_id, day
),
{% endif %}

{% if timed %}
stretches AS (
    SELECT
        user_id,
        source_session_id,
        day,
        ts AS started_at,
        epoch_us(ts) - lag(epoch_us(ts)) OVER stream AS microseconds,
        {% for name, metric in timed %}
        lag({{ matches(metric.where) }}) OVER stream AS after_{{ loop.index }},
        {% endfor %}
    FROM open_events
    WINDOW stream AS (PARTITION BY user_id, source_session_id ORDER BY ts, tiebreak)
    QUALIFY false {% for _ in timed %} OR after_{{ loop.index }} {% endfor %}
),

timed AS (
    SELECT
        user_id,
        day,
        {% for name, _ in timed %}
        sum(microseconds) FILTER (after_{{ loop.index }}) / 1e6 AS {{ name | name }},
        {% endfor %}
    FROM stretches
    -- The time before a session's first event was spent away from the app.
    ANTI JOIN open_sessions AS session
        ON stretches.user_id = session.user_id
        AND stretches.source_session_id IS NOT DISTINCT FROM session.source_session_id
        AND stretches.started_at = session.started_at
    GROUP BY user_id, day
),
{% endif %}

gaps AS (
    SELECT
        *,
        day - lag(day) OVER history AS gap_days,
        day - first_value(day) OVER history AS lifetime_days,
        row_number() OVER history AS login_days,
        (1 {% for n in range(1, 7) %} | (1 << least(day - lag(day, {{ n }}) OVER history, 7)) {% endfor %}) & 127
            AS recent_logins
    FROM (FROM new_days UNION ALL BY NAME SELECT user_id, day FROM user_daily SEMI JOIN new_days USING (user_id))
    WINDOW history AS (PARTITION BY user_id ORDER BY day)
),

logins AS (
    SELECT
        *,
        coalesce(max(gap_days) OVER (PARTITION BY user_id ORDER BY day ROWS UNBOUNDED PRECEDING) - 1, 0)
            AS longest_silence_days,
        login_days / (lifetime_days + 1) AS loyalty_index,
        bit_count(recent_logins) / 7 AS weekly_loyalty
    FROM gaps
    QUALIFY day >= {{ since }}
)

SELECT
    logins.*,
    {% for name, _ in counted %} coalesce(counted.{{ name | name }}, 0) AS {{ name | name }}, {% endfor %}
    {% for name, _ in timed %} coalesce(timed.{{ name | name }}, 0) AS {{ name | name }}, {% endfor %}
FROM logins
{% if counted %} LEFT JOIN counted USING (user_id, day) {% endif %}
{% if timed %} LEFT JOIN timed USING (user_id, day) {% endif %}
