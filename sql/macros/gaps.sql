{#
ECDF indicators of the days between logins, or between days with an activity, which then stand in for logins.
Import `with context`.
#}

{% set longest = config.engagement.max_gap_days %}
{% set level = config.engagement.flag_level %}

{# Login days, or those on which a metric is positive, with the columns of `user_daily` that these macros read. #}
{% macro days_with(activity) %}
{% if activity == "login" %}
user_daily
{% else %}
(
    SELECT user_id, day, day - lag(day) OVER history AS gap_days, row_number() OVER history AS login_days
    FROM user_daily
    WHERE {{ activity | name }} > 0
    WINDOW history AS (PARTITION BY user_id ORDER BY day)
)
{% endif %}
{% endmacro %}

{#
For each (segment, day) in `segment_days` and each current gap from 1 to one past the longest: the share of the exo and
snp references that is strictly less. `exo_days` and `snp_days` are the equivalent churn definitions.
Both references follow from `gap_counts`, so no user's rows are read.
#}
{% macro gap_references(segment_days, activity="login") %}
WITH wanted_days AS (SELECT DISTINCT segment, day FROM {{ segment_days | safe }}),

logins AS (
    FROM (FROM gap_counts UNION ALL SELECT * REPLACE ('all' AS segment) FROM gap_counts)
    WHERE activity = {{ activity }}
        AND day <= (SELECT max(day) FROM wanted_days)
        AND segment IN (SELECT segment FROM wanted_days)
),

-- A gap joins the exo reference on the first wanted day after it closes.
newly_closed AS (
    SELECT wanted_days.segment, wanted_days.day, gap_days, sum(users) AS gaps
    FROM logins ASOF JOIN wanted_days ON logins.segment = wanted_days.segment AND logins.day < wanted_days.day
    WHERE gap_days <= {{ longest }}
    GROUP BY wanted_days.segment, wanted_days.day, gap_days
),

-- Of the users who logged in on `last_login`, those who had not been back by `day`.
still_away AS (
    SELECT segment, last_login, day, sum(sum(users)) OVER (PARTITION BY segment, last_login ORDER BY day) AS users
    FROM (
        SELECT segment, day AS last_login, day, users FROM logins
        UNION ALL
        SELECT segment, day - gap_days, day, -users FROM logins WHERE gap_days < {{ longest }}
    )
    WHERE last_login > (SELECT min(day) - {{ longest }} FROM wanted_days)
    GROUP BY segment, last_login, day
),

histograms AS (
    SELECT
        segment,
        day,
        gap_days,
        sum(coalesce(gaps, 0)) OVER (PARTITION BY segment, gap_days ORDER BY day ROWS UNBOUNDED PRECEDING) AS exo,
        CASE WHEN gap_days <= {{ longest }} THEN coalesce(closed_today, 0) + coalesce(silent, 0) ELSE 0 END AS snp
    FROM (
        SELECT grid.*, CASE WHEN gap_days > 1 THEN still_away.users END AS silent
        FROM (FROM wanted_days, (SELECT CAST(range AS INTEGER) AS gap_days FROM range(1, {{ longest + 2 }}))) AS grid
        ASOF LEFT JOIN still_away
            ON grid.segment = still_away.segment
            AND grid.day - gap_days + 1 = still_away.last_login
            AND grid.day >= still_away.day
    )
    LEFT JOIN newly_closed USING (segment, day, gap_days)
    LEFT JOIN (SELECT segment, day, gap_days, sum(users) AS closed_today FROM logins GROUP BY ALL)
        USING (segment, day, gap_days)
),

shares AS (
    SELECT
        segment,
        day,
        gap_days,
        {% for angle in ("exo", "snp") %}
        (sum({{ angle | name }}) OVER (reference ORDER BY gap_days ROWS UNBOUNDED PRECEDING) - {{ angle | name }})
            / nullif(sum({{ angle | name }}) OVER reference, 0) AS ecdf_{{ angle | safe }},
        {% endfor %}
    FROM histograms
    WINDOW reference AS (PARTITION BY segment, day)
)

SELECT
    *,
    min(gap_days - 1) FILTER (ecdf_exo >= {{ level }}) OVER reference AS exo_days,
    min(gap_days - 1) FILTER (ecdf_snp >= {{ level }}) OVER reference AS snp_days
FROM shares
WINDOW reference AS (PARTITION BY segment, day)
{% endmacro %}

{#
The rows of `standings`, a table or CTE, with `segment`, `current_gap_days`, `ecdf_endo`, `ecdf_exo`, `ecdf_snp`,
a flag for each, and the churn definitions `endo_days`, `exo_days` and `snp_days`.
Reads `user_daily`, `user_segments` and `gap_counts`.
#}
{% macro with_gap_indicators(standings, activity="login") %}
WITH placed AS (
    SELECT
        *,
        CASE WHEN days_since_login = 0 THEN gap_days ELSE days_since_login + 1 END AS current_gap_days,
        login_days - CAST(days_since_login = 0 AS INTEGER) AS earlier_logins
    FROM {{ standings | safe }}
    JOIN (SELECT user_id, segment FROM user_segments) USING (user_id)
),

-- Each login is packed into one integer, as sorting those is several times faster than an ordered aggregate.
histories AS (
    SELECT user_id, list_sort(list((CAST(login_days AS BIGINT) << 16) + least(gap_days, {{ longest + 1 }}))) AS packed
    FROM {{ days_with(activity) }}
    SEMI JOIN placed USING (user_id)
    GROUP BY user_id
),

-- A user's own reference only changes when they log in, so many days share one.
own_references AS MATERIALIZED (
    SELECT
        user_id,
        earlier_logins,
        [gap FOR gap IN gaps[:earlier_logins] IF gap <= {{ longest }}] AS own_gaps,
        CASE WHEN len(own_gaps) >= {{ config.engagement.min_own_history }} THEN len(own_gaps) END AS n_gaps,
        -- Rounds up by the flag's own comparison, since in floats ceil(level * n) can be one too many.
        CAST(floor({{ level }} * n_gaps) AS INTEGER) AS covered,
        list_sort(own_gaps)[covered + CAST(covered / n_gaps < {{ level }} AS INTEGER)] AS endo_days
    FROM (SELECT DISTINCT user_id, earlier_logins FROM placed)
    JOIN (SELECT user_id, [CAST(login & 65535 AS SMALLINT) FOR login IN packed] AS gaps FROM histories) USING (user_id)
),

indicators AS (
    SELECT
        own.*,
        CASE WHEN current_gap_days IS NOT NULL THEN ecdf_exo END AS ecdf_exo,
        CASE WHEN current_gap_days IS NOT NULL THEN ecdf_snp END AS ecdf_snp,
        exo_days,
        snp_days
    FROM (
        SELECT
            placed.* EXCLUDE (earlier_logins),
            len([gap FOR gap IN own_gaps IF gap < current_gap_days]) / n_gaps AS ecdf_endo,
            endo_days
        FROM placed JOIN own_references USING (user_id, earlier_logins)
    ) AS own
    JOIN ({{ gap_references("placed", activity) }}) AS reference
        ON own.segment = reference.segment
        AND own.day = reference.day
        AND least(current_gap_days, {{ longest + 1 }}) = reference.gap_days
)

SELECT
    *,
    {% for angle in ("endo", "exo", "snp") %}
    coalesce(days_since_login > 0 AND ecdf_{{ angle | safe }} >= {{ level }}, false) AS flag_{{ angle | safe }},
    {% endfor %}
FROM indicators
{% endmacro %}
