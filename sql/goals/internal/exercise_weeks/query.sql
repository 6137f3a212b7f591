{% from "macros/exercise.sql" import monday_of %}
{% set exercise = config.exercise %}
{% set earlier_days = 7 * exercise.usual_weeks %}
{% set ALL_DAY_WEAR = 600 %}
-- Each of the two windows below looks `earlier_days` back, so a night reads twice that.
WITH days AS (
    SELECT
        user_id,
        day,
        true AS recorded,
        moderate_minutes,
        vigorous_minutes,
        met_minutes,
        steps,
        implausible,
        -- Coverage is judged by time at rest, so that doing less never looks like being seen less.
        CASE
            WHEN source = 'workouts' AND wear_minutes IS NULL AND steps IS NULL THEN 0
            ELSE greatest(observed_minutes - moderate_minutes - vigorous_minutes, 0)
        END AS idle_minutes,
        met_minutes = 0 OR wear_minutes >= {{ ALL_DAY_WEAR }} OR steps IS NOT NULL AS in_background,
        source = 'summary' AND met_minutes = 0 AND steps IS NULL AS blank
    FROM activity_daily
    UNION ALL BY NAME
    SELECT user_id, day, answer FROM self_efficacy
    UNION ALL BY NAME
    SELECT user_id, day, kind FROM factor_reports
    UNION ALL BY NAME
    SELECT user_id, CAST(unnest(generate_series({{ monday_of("first_day") }}, last_day, INTERVAL 7 DAY)) AS DATE) AS day, true AS down
    FROM unobserved_spells
    WHERE feed = 'exercise' AND last_day >= {{ since }} - {{ 2 * earlier_days }}
),

-- Rounding hides the order of summing.
totals AS (
    SELECT
        user_id,
        {{ monday_of("day") }} AS week_start,
        week_start - DATE '1970-01-01' AS day_number,
        count(recorded) > 0 AS recorded,
        max(day) FILTER (met_minutes IS NOT NULL OR answer IS NOT NULL) AS active_on,
        round(sum(moderate_minutes), 6) AS moderate,
        round(sum(vigorous_minutes), 6) AS vigorous,
        round(sum(met_minutes), 6) AS met,
        round(sum(steps), 6) AS steps,
        max(moderate_minutes + vigorous_minutes) AS longest_minutes,
        max(vigorous_minutes) AS longest_vigorous_minutes,
        count(met_minutes) AS days_with_data,
        round(sum(idle_minutes), 6) AS idle_on_all_days,
        count(*) FILTER (blank) AS blank_days,
        bool_or(in_background) AS in_background,
        round(avg(answer), 6) AS self_efficacy,
        count(answer) AS answers,
        count(*) FILTER (kind <> 'nothing') > 0 AS external_factor,
        count(*) FILTER (kind IN ('warning_sign', 'illness')) > 0 AS ill,
        count(*) FILTER (kind = 'unrecognised') > 0 AS unrecognised,
        count(down) > 0 AS feed_down,
        coalesce(met > {{ exercise.most_weekly_met_minutes }}, false) AS beyond_belief,
        count(*) FILTER (implausible) > 0 AS has_implausible_day
    FROM days
    WHERE day >= {{ since }} - {{ 2 * earlier_days }}
    GROUP BY user_id, week_start
),

-- Where a tracker reports steps, a summary of zeros without any is a day on which it was not worn.
worn AS (
    SELECT
        *,
        if(count(steps) OVER lately > 0, blank_days, 0) AS unworn_days,
        idle_on_all_days - 1440 * unworn_days AS idle,
        days_with_data > unworn_days AND NOT feed_down AS counts
    FROM totals
    WINDOW lately AS (PARTITION BY user_id ORDER BY day_number RANGE {{ earlier_days }} PRECEDING)
),

-- The upper quartile, so that a few thin weeks do not become the usual. A first week is held against its own days.
compared AS (
    SELECT
        *,
        coalesce(quantile_disc(idle, 0.75) FILTER (counts) OVER earlier, 7 * idle / (days_with_data - unworn_days)) AS usual_idle,
        coalesce(avg(moderate + vigorous) FILTER (counts) OVER earlier, moderate + vigorous) AS usual_active,
        usual_idle > 2 * usual_active
            AND (in_background OR bool_or(in_background OR days_with_data >= 6) OVER earlier) AS records_rest
    FROM worn
    WINDOW earlier AS (PARTITION BY user_id ORDER BY day_number RANGE BETWEEN {{ earlier_days }} PRECEDING AND 1 PRECEDING)
)

SELECT
    * EXCLUDE (longest_minutes, longest_vigorous_minutes),
    {% for total, column in [
        ("moderate", "moderate_minutes"), ("vigorous", "vigorous_minutes"), ("met", "met_minutes"),
        ("longest_minutes", "longest_day_minutes"), ("longest_vigorous_minutes", "longest_vigorous_minutes"),
    ] %}
    if(beyond_belief OR unworn_days = days_with_data, NULL, compared.{{ total | name }}) AS {{ column | name }},
    {% endfor %}
    beyond_belief OR has_implausible_day AS implausible,
    counts AND NOT implausible AND (records_rest AND idle < {{ exercise.least_coverage }} * usual_idle) IS NOT TRUE
        AS fully_observed
FROM compared
WHERE week_start >= {{ since }}
