-- One release's change in each figure, beside the same change in earlier weeks. `sums` holds the rows of sums.sql.
{% from "macros/breakdowns.sql" import by_breakdown %}
{% from "macros/intervals.sql" import share_z %}
{% set settings = config.comparisons %}

-- Week 0 is the release's, and week 1 the one before.
WITH by_week AS (
    SELECT *, ({{ release_day }} - start) // 7 AS week FROM sums WHERE week BETWEEN 0 AND {{ settings.release_weeks + 1 }}
),

grouped AS (
    SELECT
        {breakdown: breakdown, segment: segment, kind: kind, metric: metric, step: step, from_screen: from_screen} AS base,
        to_screen, week, fsum(users) AS users, fsum(total) AS total, fsum(squares) AS squares, sum(repeats) AS repeats
    FROM ({{ by_breakdown("by_week", "breakdown_groups") }})
    -- People change version because of a release, so groups by version always change.
    WHERE NOT list_contains(string_split(breakdown, ', '), 'app_version')
    GROUP BY ALL
),

bases AS (SELECT base, week, round(fsum(users)) AS users FROM grouped GROUP BY ALL),

figures AS (
    SELECT DISTINCT base, to_screen
    FROM grouped
    WHERE week <= 1 AND (base.kind <> 'transition' OR base IN (
        SELECT base FROM bases WHERE week <= 1 AND users >= {{ settings.min_users }} GROUP BY base HAVING count(*) = 2
    ))
),

calendar AS (
    SELECT week, {{ release_day }} - 7 * CAST(week AS INTEGER) AS start
    FROM range({{ settings.release_weeks + 2 }}) AS weeks (week)
    WHERE week <= 1 OR start >= (SELECT min(day) FROM active_users)
),

-- An outage hides people, but not what those who were seen did next.
unobserved AS (
    SELECT DISTINCT breakdown, segment, kind, week, true AS was_down
    FROM (VALUES ('activity', 0), ('retention', 7)) AS kinds (kind, days_more), calendar, active_users
    WHERE NOT observed AND day >= start AND day < start + {{ length }} + days_more
),

series AS (
    SELECT
        figures.*, calendar.*, coalesce(was_down, false) AS was_down, coalesce(repeats, 0) AS repeats,
        coalesce(bases.users, 0) AS users, coalesce(total, 0) AS total, coalesce(squares, 0) AS squares,
        if(figures.base.metric = 'active_users', coalesce(total, 0), coalesce(total, 0) / nullif(bases.users, 0)) AS value
    FROM figures
    CROSS JOIN calendar
    LEFT JOIN bases ON bases.base = figures.base AND bases.week = calendar.week
    LEFT JOIN grouped
        ON grouped.base = figures.base
        AND grouped.week = calendar.week
        AND grouped.to_screen IS NOT DISTINCT FROM figures.to_screen
    LEFT JOIN unobserved
        ON (breakdown, segment, kind, unobserved.week)
        = (figures.base.breakdown, figures.base.segment, figures.base.kind, calendar.week)
),

pairs AS (
    SELECT
        * REPLACE (was_down OR lead(was_down) OVER earlier AS was_down),
        {% for name in ("users", "total", "squares", "value") %}
        lead({{ name | name }}) OVER earlier AS {{ ("previous_" + name) | name }},
        {% endfor %}
    FROM series
    WINDOW earlier AS (PARTITION BY base, to_screen ORDER BY week)
    QUALIFY previous_users IS NOT NULL
),

changes AS (
    SELECT
        *,
        value - previous_value AS change,
        CASE
            -- Those who were there in both weeks say nothing about a change in how many are.
            WHEN base.metric = 'active_users'
                THEN change / sqrt(greatest(users + previous_users - 2 * repeats, abs(change), 1))
            WHEN least(users, previous_users) < 2 THEN NULL
            WHEN base.kind = 'activity' THEN change / sqrt(greatest(
                (squares / users - value ** 2) / (users - 1)
                    + (previous_squares / previous_users - previous_value ** 2) / (previous_users - 1),
                -- If everyone does the same, allow that one of them might not have.
                (change / least(users, previous_users)) ** 2,
                1e-12
            ))
            ELSE {{ share_z(["users", "total", "squares"], ["previous_users", "previous_total", "previous_squares"]) }}
        END AS z,
        week > 0 AND z IS NOT NULL AND NOT was_down AS is_past,
        EXISTS (FROM releases WHERE release_day > start - 7 AND release_day < start + {{ length }}) AS has_release
    FROM pairs
),

-- Weeks that another release may have moved are no guide to the usual, unless most weeks have one.
past AS (
    SELECT
        base, to_screen, count(*) AS n_past, avg(z) AS past_mean, var_samp(z) AS past_variance,
        sqrt(avg(change ** 2)) AS usual_swing
    FROM (
        FROM changes
        WHERE is_past
        QUALIFY NOT has_release OR avg(CAST(has_release AS INTEGER)) OVER (PARTITION BY base, to_screen) > 0.5
    )
    GROUP BY ALL
)

SELECT
    unnest(changes.base),
    changes.to_screen,
    users AS n_users,
    previous_users,
    -- Twice, or the order of summing would decide a share that lies exactly between two roundings.
    round(round(previous_value, 11), 6) AS before,
    round(round(value, 11), 6) AS after,
    round(round(change, 11), 6) AS change,
    round(round(usual_swing, 11), 6) AS usual_swing,
    was_down,
    if(changes.base.metric = 'active_users', greatest(users, previous_users), least(users, previous_users))
        AS users_compared,
    z AS sampling_z,
    coalesce(n_past, 0) AS n_past,
    past_mean,
    -- A figure's own few weeks may have been quiet by luck, so it is held to swing no less than its kind does.
    greatest(past_variance, median(past_variance) OVER of_a_kind) AS past_variance
FROM changes
LEFT JOIN past ON past.base = changes.base AND past.to_screen IS NOT DISTINCT FROM changes.to_screen
WHERE week = 0
WINDOW of_a_kind AS (PARTITION BY changes.base.breakdown, changes.base.segment, changes.base.kind)
