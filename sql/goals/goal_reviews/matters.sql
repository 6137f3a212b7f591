{% from "macros/exercise.sql" import current_week %}
{% set misses = config.goals.review_after_misses %}
{% set recent_days = 7 * config.goals.inactive_after_weeks %}
-- A matter is new unless one of its kind was listed about a day within `quiet_days` of it.
WITH pauses AS (FROM goal_restrictions WHERE pause_reason IS NOT NULL AND {{ day }} + 1 BETWEEN first_day AND last_day),

matters AS (
    SELECT
        user_id,
        if(kind = 'warning_sign', kind, 'unrecognised_report') AS reason,
        day AS about_day,
        string_agg(factor, '; ' ORDER BY factor) AS detail,
        1 AS quiet_days
    FROM factor_reports
    LEFT JOIN (FROM pauses WHERE pause_reason = 'warning_sign') USING (user_id)
    WHERE (kind = 'warning_sign' AND day >= paused_since)
        OR ((kind = 'warning_sign' OR NOT understood) AND day > {{ day }} - {{ recent_days }})
    GROUP BY ALL

    UNION ALL

    -- Each week, until a person answers it with an override of any kind.
    SELECT user_id, 'still_paused', {{ day }}, note, 7
    FROM pauses
    WHERE pause_reason = 'warning_sign'
        AND NOT EXISTS (FROM goal_overrides WHERE user_id = pauses.user_id AND day >= paused_since AND action <> 'resume')
        AND (SELECT max(day) FROM goal_reviews WHERE user_id = pauses.user_id AND reason = 'warning_sign') <= {{ day }} - 7

    UNION ALL

    SELECT user_id, 'paused', paused_since, note, if(pause_reason = 'zero_goal', {{ recent_days }}, 1)
    FROM pauses
    WHERE pause_reason IN ('override', 'zero_goal')

    UNION ALL

    SELECT user_id, 'implausible_data', max(week_start), NULL, 1
    FROM exercise_weeks
    WHERE implausible AND week_start > {{ day }} - {{ recent_days }}
    GROUP BY user_id

    UNION ALL

    SELECT
        user_id,
        'repeated_misses',
        max(week_start),
        string_agg(format('{:.0f} of {:.0f}', floor(met_minutes), goal_met_minutes), '; ' ORDER BY week_start),
        {{ 7 * misses }}
    FROM activity_weekly
    WHERE week_start >= {{ current_week(day) }} - {{ 7 * misses }} AND outcome = 'missed'
    GROUP BY user_id
    HAVING count(*) = {{ misses }}

    UNION ALL

    SELECT
        user_id,
        'unlikely_goal',
        week_start,
        format('{:.0f}% to meet {}', 100 * chance_to_meet, goal_met_minutes),
        {{ recent_days }}
    FROM goals
    ANTI JOIN pauses USING (user_id)
    -- Without data, the chance is only that of the person being seen again.
    WHERE week_start = {{ current_week(day) }} AND previous_met_minutes IS NOT NULL
        AND chance_to_meet < {{ config.goals.review_below_chance }}
)

SELECT {{ day }} AS day, matters.*
FROM matters
ANTI JOIN goal_reviews AS listed
    ON matters.user_id = listed.user_id AND matters.reason = listed.reason
    AND abs(matters.about_day - listed.about_day) < quiet_days
