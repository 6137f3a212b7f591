{% from "macros/exercise.sql" import age_on %}
{% set tomorrow %}{{ day }} + 1{% endset %}
{% set FOREVER = "DATE '9999-12-30'" | safe %}
WITH resumes AS (
    SELECT user_id, day, bool_or(max_met_minutes IS NOT NULL OR walking_only) AS with_limit
    FROM goal_overrides
    WHERE action = 'resume'
    GROUP BY ALL
),

-- A goal of 0 from the app stands until it shows another, or a week passes with data and no word of ill health.
zero_goals AS (
    SELECT user_id, zeros.week_start AS first_day, min(ends.last_day) AS until
    FROM (FROM goals_given WHERE goal_met_minutes < 1) AS zeros
    LEFT JOIN LATERAL (
        SELECT week_start - 1 AS last_day FROM goals_given
        WHERE user_id = zeros.user_id AND week_start > zeros.week_start
        UNION ALL
        SELECT week_start + 6 FROM exercise_weeks
        WHERE user_id = zeros.user_id AND week_start >= zeros.week_start
            AND met_minutes IS NOT NULL AND NOT (ill OR unrecognised)
    ) AS ends ON true
    GROUP BY ALL
),

-- Of a pause and a resume on one day, nobody can tell which came last, so the pause holds.
pauses AS (
    SELECT begun.* EXCLUDE (until, resumable_from), least(until, resumes.day - 1, {{ FOREVER }}) AS last_day
    FROM (
        SELECT user_id, 'warning_sign' AS cause, day AS first_day, day + 1 AS resumable_from, factor AS note
        FROM factor_reports
        WHERE kind = 'warning_sign' AND {{ config.goals.pause_on_warning }}
        UNION ALL BY NAME
        SELECT user_id, 'override' AS cause, day AS first_day, day + 1 AS resumable_from, until, note
        FROM goal_overrides
        WHERE action = 'pause'
        UNION ALL BY NAME
        SELECT *, 'zero_goal' AS cause, first_day AS resumable_from FROM zero_goals
    ) AS begun
    ASOF LEFT JOIN resumes ON begun.user_id = resumes.user_id AND resumable_from <= resumes.day
),

-- A resume ends a pause if there is one. Only otherwise does it lift the limits.
limits AS (
    SELECT
        stated.user_id,
        stated.day AS first_day,
        least(until, lifts.day - 1, {{ FOREVER }}) AS last_day,
        floor(max_met_minutes) AS max_met_minutes,
        walking_only,
        note
    FROM (FROM goal_overrides WHERE action <> 'pause' AND (max_met_minutes IS NOT NULL OR walking_only)) AS stated
    ASOF LEFT JOIN (
        FROM resumes
        ANTI JOIN pauses ON resumes.user_id = pauses.user_id AND day BETWEEN pauses.first_day AND pauses.last_day + 1
        WHERE NOT with_limit
    ) AS lifts ON stated.user_id = lifts.user_id AND stated.day < lifts.day
),

-- When the lake's day has moved back, the rows behind a pause or limit wait for their day again. It holds meanwhile.
carried AS (
    SELECT
        user_id, pause_reason AS cause, paused_since, {{ tomorrow }} AS first_day, furthest_day + 1 AS last_day,
        note, max_met_minutes, walking_only
    FROM published.goal_restrictions AS earlier
    WHERE furthest_day > {{ day }} AND as_of + 1 BETWEEN earlier.first_day AND earlier.last_day AND user_id IN (
        SELECT user_id FROM landed_external_factors WHERE day > {{ day }}
        UNION ALL SELECT user_id FROM goal_overrides WHERE day > {{ tomorrow }} AND action <> 'resume'
        UNION ALL SELECT user_id FROM landed_goals_given WHERE week_start > {{ tomorrow }} AND goal_met_minutes < 1
    )
),

spells AS (
    FROM pauses
    UNION ALL BY NAME
    FROM carried
    UNION ALL BY NAME
    FROM limits
    UNION ALL BY NAME
    SELECT user_id, 'under_age' AS cause, DATE '1900-01-01' AS first_day, {{ FOREVER }} AS last_day
    FROM users
    WHERE {{ age_on(tomorrow) }} < {{ config.goals.min_age }} AND in_shard(user_id)
),

stretches AS (
    SELECT user_id, day AS first_day, lead(day) OVER (PARTITION BY user_id ORDER BY day) - 1 AS last_day
    FROM (SELECT DISTINCT user_id, unnest([first_day, last_day + 1]) AS day FROM spells)
),

-- The gravest pause is the one named. The latest limit is the one that holds, and of two on a day the lower.
states AS (
    SELECT
        stretches.*,
        min({
            rank: list_position(['warning_sign', 'under_age', 'override', 'zero_goal'], cause),
            since: coalesce(paused_since, spells.first_day),
            cause: cause,
            note: note
        }) FILTER (cause IS NOT NULL) AS pause,
        -(max({since: spells.first_day, less: -max_met_minutes}) FILTER (max_met_minutes IS NOT NULL)).less AS highest,
        coalesce(bool_or(walking_only), false) AS walking_only
    FROM stretches
    JOIN spells ON stretches.user_id = spells.user_id AND stretches.first_day BETWEEN spells.first_day AND spells.last_day
    GROUP BY ALL
)

SELECT
    user_id,
    first_day,
    last_day,
    coalesce(pause.cause, if(highest = 0, 'override', NULL)) AS pause_reason,
    coalesce(pause.since, if(highest = 0, first_day, NULL)) AS paused_since,
    pause.note AS note,
    nullif(highest, 0) AS max_met_minutes,
    walking_only,
    {{ day }} AS as_of,
    greatest({{ day }}, (SELECT max(furthest_day) FROM published.goal_restrictions)) AS furthest_day
FROM states
