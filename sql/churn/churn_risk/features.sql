{#
The rows of `landmarks`, each with its user's features at the end of its day. Nothing later is read. `sums` is
`wanted` with what `churn/histories.py` finds in `own_logins`.
#}
{% from "macros/churn.sql" import reference_day %}
{% from "macros/exercise.sql" import goals_shown %}
{% from "macros/gaps.sql" import with_gap_indicators with context %}
{% from "macros/observed.sql" import spells_by_user, unobserved_days %}
{% from "macros/standings.sql" import on_the_day with context %}

WITH standings AS MATERIALIZED (
    SELECT *, CAST(date_trunc('week', real_day + 1) AS DATE) - 7 AS week_start
    FROM (SELECT * RENAME (day AS real_login_day) FROM login_traits) JOIN sums USING (user_id, real_login_day)
),

gaps AS (
    SELECT
        person AS user_id,
        real_day,
        {{ reference_day("real_day") }} AS day,
        segment,
        days_since_login,
        days_since_login AS observed_silent_days,
        gap_days,
        login_days
    FROM standings
),

own_gaps AS (SELECT person AS user_id, login_days, gap_days FROM own_logins),

indicators AS (
    SELECT user_id AS person, real_day, ecdf_endo, ecdf_exo, endo_days AS personal_churn_days, exo_days AS segment_gap_days
    FROM ({{ with_gap_indicators("gaps", "own_gaps", "past_references") }})
),

session_mix AS (
    SELECT
        login.user_id,
        real_login_day,
        {% for type in session_types %}
        avg(CAST(cluster_id = {{ type }} AS INTEGER)) AS {{ "session_type_%d_share" | format(type) | name }},
        {% endfor %}
    FROM (SELECT DISTINCT user_id, real_login_day FROM standings) AS login
    JOIN session_clusters AS session
        ON login.user_id = session.user_id AND session.day BETWEEN real_login_day - 29 AND real_login_day
    WHERE {{ session_types | length > 0 }}
    GROUP BY login.user_id, real_login_day
),

removals AS (
    SELECT DISTINCT standings.user_id, real_day, 1 AS removed
    FROM standings
    JOIN uninstalls ON standings.user_id = uninstalls.user_id AND uninstalls.day BETWEEN real_login_day AND real_day
),

recent_exercise AS (
    SELECT
        wanted.user_id,
        real_day,
        sum(round(met_minutes)) FILTER (activity.day > real_day - 7) AS week_met_minutes,
        sum(round(met_minutes)) AS month_met_minutes,
        count(*) FILTER (activity.day > real_day - 7) AS week_days,
        max(activity.day) AS last_activity,
        avg(round(steps)) FILTER (activity.day > real_day - 7) AS daily_steps_7d,
        avg(round(steps)) AS daily_steps_30d,
        arg_max(steps, activity.day) AS last_steps
    FROM wanted
    JOIN activity_daily AS activity
        ON wanted.user_id = activity.user_id AND activity.day BETWEEN real_day - 29 AND real_day
    GROUP BY wanted.user_id, real_day
),

-- Totals are scaled up from the days on which the exercise feed was observed.
exercise AS (
    SELECT
        user_id,
        real_day,
        {% for days in (7, 30) %}
        {{ days }} / nullif({{ days }} - {{ unobserved_days("real_day - " ~ days, "real_day") }}, 0) AS scale_{{ days }}d,
        {% endfor %}
        scale_7d * coalesce(week_met_minutes, 0 * month_met_minutes) AS met_minutes_7d,
        scale_30d * month_met_minutes AS met_minutes_30d,
        scale_7d * week_days AS activity_days_7d,
        real_day - last_activity - {{ unobserved_days("last_activity", "real_day") }} AS days_since_activity,
        daily_steps_7d,
        daily_steps_30d,
        last_steps,
        last_steps / nullif(daily_steps_30d, 0) AS last_steps_share
    FROM recent_exercise LEFT JOIN ({{ spells_by_user("unobserved_spells", "exercise") }}) USING (user_id)
),

weeks AS (
    SELECT
        user_id,
        week_start,
        goal_met_minutes AS last_week_goal,
        -- What was seen of a week is only a lower bound, unless all of it was.
        CASE WHEN fully_observed OR met_minutes >= goal_met_minutes THEN met_minutes / nullif(goal_met_minutes, 0) END
            AS last_week_goal_progress,
        self_efficacy AS last_week_self_efficacy
    FROM (FROM exercise_weeks SEMI JOIN standings USING (user_id, week_start))
    FULL JOIN (FROM ({{ goals_shown("goals", "goals_given") }}) SEMI JOIN standings USING (user_id, week_start))
        USING (user_id, week_start)
),

-- A label is hashed, so that no stored model holds what a source wrote.
traits AS (
    SELECT
        wanted.user_id,
        real_day,
        {% for attribute, is_number in attributes %}
        {% set latest %}arg_max_null(value, valid_from) FILTER (attribute = {{ attribute }}){% endset %}
        {% if is_number %}
        list_filter([TRY_CAST({{ latest }} AS FLOAT)], lambda number: isfinite(number))[1] AS {{ ("quantity_" + attribute) | name }},
        {% else %}
        CAST(hash({{ latest }}) AS VARCHAR) AS {{ ("attribute_" + attribute) | name }},
        {% endif %}
        {% endfor %}
    FROM wanted
    LEFT JOIN user_attributes AS stated ON wanted.user_id = stated.user_id AND valid_from <= real_day
    GROUP BY wanted.user_id, real_day
),

features AS (
    SELECT
        user_id,
        real_day,
        segment,
        {% for factor in ("last_screen", "last_event", "first_day_event") %}
        coalesce(CAST({{ factor | name }} AS VARCHAR), '') AS {{ factor | name }},
        {% endfor %}
        days_since_login,
        greatest({{ silent_days }} - days_since_login, 0) AS days_to_churn,
        lifetime_days + days_since_login AS lifetime_days,
        standings.lifetime_days AS first_to_last_login_days,
        login_days,
        {{ on_the_day("loyalty_index") }} AS loyalty_index,
        login_days_7d / 7 AS weekly_loyalty,
        {% for days in (30, 180) %}
        -- The prior of ten silent days keeps a newcomer's one visit from looking like a daily habit.
        days_to_churn * login_days_{{ days }}d / (least(standings.lifetime_days + days_since_login + 1, {{ days }}) + 10)
            AS logins_due_at_{{ days }}d_rate,
        {% endfor %}
        gap_days AS last_gap_days,
        gap_before_days,
        exp(log_gaps / 1000 / nullif(login_days - 1, 0)) AS typical_gap_days,
        standings.lifetime_days / nullif(login_days - 1, 0) AS mean_gap_days,
        (days_since_login + 1) / mean_gap_days AS silence_in_mean_gaps,
        longest_silence_days,
        comebacks,
        comebacks / nullif(login_days - 1, 0) AS comeback_share,
        {% for amount in amounts %} {{ amount | name }} AS {{ ("last_login_" + amount) | name }}, {% endfor %}
        actions_ever,
        sessions_ever,
        actions_ever / login_days AS actions_per_login,
        sessions_ever / login_days AS sessions_per_login,
        actions / actions_per_login AS last_login_intensity,
        bit_count(places) AS last_login_places,
        bit_count(places_ever) AS places_ever,
        last_hour,
        coalesce(removed, 0) AS uninstalled,
        weekofyear(real_day) AS week_of_year,
        isodow(real_day) AS weekday,
        isodow(real_login_day) AS last_login_weekday,
        indicators.* EXCLUDE (person, real_day),
        {% for length, summed in windows.items() %}
        {% for amount in ["login_days"] + summed %} {{ "%s_%dd" | format(amount, length) | name }}, {% endfor %}
        {% endfor %}
        {% if session_types %} session_mix.* EXCLUDE (user_id, real_login_day), {% endif %}
        exercise.* EXCLUDE (user_id, real_day, scale_7d, scale_30d),
        weeks.* EXCLUDE (user_id, week_start)
    FROM standings
    JOIN indicators USING (person, real_day)
    LEFT JOIN session_mix USING (user_id, real_login_day)
    LEFT JOIN removals USING (user_id, real_day)
    LEFT JOIN exercise USING (user_id, real_day)
    LEFT JOIN weeks USING (user_id, week_start)
)

{% set not_numbers = "user_id, real_day, segment, last_screen, last_event, first_day_event" | safe %}
SELECT landmarks.*, typed.* EXCLUDE (user_id, real_day)
FROM landmarks
JOIN (
    FROM (SELECT {{ not_numbers }}, TRY_CAST(COLUMNS(* EXCLUDE ({{ not_numbers }})) AS FLOAT) FROM features)
    {% if attributes %} JOIN traits USING (user_id, real_day) {% endif %}
) AS typed ON landmarks.user_id = typed.user_id AND landmarks.day = real_day
ORDER BY landmarks.user_id, landmarks.day
