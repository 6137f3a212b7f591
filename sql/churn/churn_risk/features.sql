{# The rows of `landmarks`, each with its user's features at the end of its day. Nothing later is read. #}
{% from "macros/exercise.sql" import goals_shown, weekly_totals %}
{% from "macros/gaps.sql" import with_gap_indicators with context %}
{% from "macros/standings.sql" import on_the_day, standings_on, with_trailing_sums with context %}
{# The prefix keeps the app's own metrics from clashing with any name here. #}
{% set amounts = [] %}
{% for amount in config.metrics.amounts %}{% set _ = amounts.append("app_" * (amount in config.metrics.app) + amount) %}{% endfor %}
{% set short_windows, long_windows = (config.metrics.window_days + [30]) | unique | list, [90, 180, 365] %}
{% set long_windows = long_windows | reject("in", short_windows) | list %}

WITH wanted AS (SELECT DISTINCT user_id, day FROM landmarks),

-- The macros read these names, and so read only the wanted users.
user_daily AS MATERIALIZED (
    SELECT * {% if config.metrics.app %} RENAME (
        {% for metric in config.metrics.app %} {{ metric | name }} AS {{ ("app_" + metric) | name }}, {% endfor %}
    ) {% endif %}
    FROM main.user_daily SEMI JOIN wanted USING (user_id)
),
{% for table in ("login_traits", "activity_daily") %}
{{ table | name }} AS MATERIALIZED (FROM main.{{ table | name }} SEMI JOIN wanted USING (user_id)),
{% endfor %}
goals AS (FROM published.goals),

logins AS (
    SELECT
        *,
        lag(gap_days) OVER so_far AS gap_before_days,
        sum(CAST(1000 * ln(gap_days) AS INTEGER)) OVER so_far AS log_gaps,
        count_if(gap_days > {{ silent_days }}) OVER so_far AS comebacks,
        sum(actions) OVER so_far AS actions_ever,
        sum(sessions) OVER so_far AS sessions_ever,
        bit_count(bit_or(places) OVER so_far) AS places_ever,
        first_value(last_event) OVER so_far AS first_day_event
    FROM user_daily LEFT JOIN login_traits USING (user_id, day)
    WINDOW so_far AS (PARTITION BY user_id ORDER BY day ROWS UNBOUNDED PRECEDING)
),

standings AS MATERIALIZED ({{ standings_on("wanted", "logins") }}),

short_sums AS ({{ with_trailing_sums("wanted", short_windows, amounts) }}),

long_sums AS ({{ with_trailing_sums("wanted", long_windows, ["actions"]) }}),

-- The segment's references are taken every fourth week: one for each day of two years would cost more than all the rest.
gaps AS (
    SELECT
        user_id,
        standings.day AS wanted_day,
        standings.day - CAST((standings.day - DATE '1900-01-01') % 28 AS INTEGER) AS day,
        days_since_login,
        gap_days,
        login_days
    FROM standings
),

indicators AS (
    SELECT user_id, wanted_day AS day, segment, ecdf_endo, ecdf_exo, ecdf_snp, endo_days, exo_days
    FROM ({{ with_gap_indicators("gaps") }})
),

session_mix AS (
    SELECT
        login.user_id,
        last_login,
        {% for type in session_types %}
        avg(CAST(cluster_id = {{ type }} AS INTEGER)) AS {{ "session_type_%d_share" | format(type) | name }},
        {% endfor %}
    FROM (SELECT DISTINCT user_id, last_login FROM standings) AS login
    JOIN session_clusters AS session
        ON login.user_id = session.user_id AND session.day BETWEEN last_login - 29 AND last_login
    WHERE {{ session_types | length > 0 }}
    GROUP BY login.user_id, last_login
),

exercise AS (
    SELECT
        wanted.user_id,
        wanted.day,
        coalesce(sum(round(met_minutes)) FILTER (activity.day > wanted.day - 7), 0) AS met_minutes_7d,
        sum(round(met_minutes)) AS met_minutes_30d,
        count(*) FILTER (activity.day > wanted.day - 7) AS activity_days_7d,
        wanted.day - max(activity.day) AS days_since_activity
    FROM wanted
    JOIN activity_daily AS activity
        ON wanted.user_id = activity.user_id AND activity.day BETWEEN wanted.day - 29 AND wanted.day
    GROUP BY wanted.user_id, wanted.day
),

weeks AS (
    SELECT
        user_id,
        week_start,
        goal_met_minutes AS last_week_goal,
        met_minutes / nullif(goal_met_minutes, 0) AS last_week_goal_progress,
        self_efficacy AS last_week_self_efficacy
    FROM ({{ weekly_totals("user_id IN (SELECT user_id FROM wanted)") }})
    FULL JOIN (FROM ({{ goals_shown() }}) SEMI JOIN wanted USING (user_id)) USING (user_id, week_start)
),

features AS (
    SELECT
        user_id,
        day,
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
        {{ on_the_day("weekly_loyalty") }} AS weekly_loyalty,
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
        coalesce(comebacks, 0) AS comebacks,
        comebacks / nullif(login_days - 1, 0) AS comeback_share,
        {% for amount in amounts %} {{ amount | name }} AS {{ ("last_login_" + amount) | name }}, {% endfor %}
        actions_ever,
        sessions_ever,
        actions_ever / login_days AS actions_per_login,
        sessions_ever / login_days AS sessions_per_login,
        actions / actions_per_login AS last_login_intensity,
        bit_count(places) AS last_login_places,
        places_ever,
        last_hour,
        weekofyear(day) AS week_of_year,
        isodow(day) AS weekday,
        isodow(last_login) AS last_login_weekday,
        indicators.* EXCLUDE (user_id, day, segment) RENAME (endo_days AS personal_churn_days, exo_days AS segment_gap_days),
        short_sums.* EXCLUDE (user_id, day),
        {% if long_windows %} long_sums.* EXCLUDE (user_id, day), {% endif %}
        {% if session_types %} session_mix.* EXCLUDE (user_id, last_login), {% endif %}
        exercise.* EXCLUDE (user_id, day),
        weeks.* EXCLUDE (user_id, week_start)
    FROM (SELECT *, CAST(date_trunc('week', day + 1) AS DATE) - 7 AS week_start FROM standings) AS standings
    JOIN short_sums USING (user_id, day)
    JOIN long_sums USING (user_id, day)
    JOIN indicators USING (user_id, day)
    LEFT JOIN session_mix USING (user_id, last_login)
    LEFT JOIN exercise USING (user_id, day)
    LEFT JOIN weeks USING (user_id, week_start)
)

{% set not_numbers = "user_id, day, segment, last_screen, last_event, first_day_event" | safe %}
SELECT landmarks.*, features.* EXCLUDE (user_id, day)
FROM landmarks
JOIN (SELECT {{ not_numbers }}, TRY_CAST(COLUMNS(* EXCLUDE ({{ not_numbers }})) AS FLOAT) FROM features) AS features
    USING (user_id, day)
ORDER BY user_id, day
