{% from "macros/observed.sql" import spells_by_user, unobserved_days %}

WITH visits AS (
    SELECT
        user_id,
        day,
        max(millisecond) / 3.6e6 - 24 AS last_hour,
        {% for column in ("screen", "event") %}
        -- The time in the high bits makes `max` pick the last, and costs far less than arg_max on text.
        max((millisecond << 32) + CAST(hash({{ column | name }}) >> 32 AS BIGINT)) FILTER ({{ column | name }} IS NOT NULL)
            & 4294967295 AS last_{{ column | safe }},
        {% endfor %}
        bit_or(CAST(1 AS UBIGINT) << (hash(screen, event) >> 58)) AS places
    FROM (
        SELECT *, epoch_ms(ts) - epoch_ms(day - 1) AS millisecond
        FROM events
        WHERE day >= {{ since }} AND is_passive IS NOT true
    )
    GROUP BY user_id, day
),

-- The app's own metrics take a prefix, which keeps them from clashing with any other name.
new_logins AS (
    SELECT
        user_id,
        day,
        segment,
        sessions,
        actions,
        connection_seconds,
        {% for metric in config.metrics.app %} {{ metric | name }} AS {{ ("app_" + metric) | name }}, {% endfor %}
        gap_days,
        login_days,
        longest_silence_days
    FROM observed_logins
    WHERE day >= {{ since }}
),

-- Running totals carry on from each user's latest earlier row.
earlier AS (
    FROM login_traits
    SEMI JOIN (
        SELECT user_id, max(day) AS day FROM login_traits SEMI JOIN new_logins USING (user_id) GROUP BY user_id
    ) USING (user_id, day)
),

logins AS (
    SELECT * EXCLUDE (unobserved), day - {{ unobserved_days("DATE '1900-01-01'", "day") }} AS observed_day
    FROM new_logins
    LEFT JOIN visits USING (user_id, day)
    LEFT JOIN ({{ spells_by_user("unobserved_spells") }}) USING (user_id)
)

SELECT
    login.*,
    login.observed_day - coalesce(earlier.observed_day - earlier.lifetime_days, min(login.observed_day) OVER so_far)
        AS lifetime_days,
    coalesce(lag(login.day) OVER so_far, earlier.day) AS previous_login,
    coalesce(lag(login.gap_days) OVER so_far, earlier.gap_days) AS gap_before_days,
    coalesce(earlier.log_gaps, 0) + coalesce(sum(CAST(1000 * ln(login.gap_days) AS INTEGER)) OVER so_far, 0) AS log_gaps,
    coalesce(earlier.actions_ever, 0) + sum(login.actions) OVER so_far AS actions_ever,
    coalesce(earlier.sessions_ever, 0) + sum(login.sessions) OVER so_far AS sessions_ever,
    coalesce(earlier.places_ever, 0) | bit_or(login.places) OVER so_far AS places_ever,
    if(earlier.day IS NULL, first_value(login.last_event) OVER so_far, earlier.first_day_event) AS first_day_event
FROM logins AS login
LEFT JOIN earlier ON login.user_id = earlier.user_id
WINDOW so_far AS (PARTITION BY login.user_id ORDER BY login.day ROWS UNBOUNDED PRECEDING)
