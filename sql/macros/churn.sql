{# Silences, lifetimes and listings, counted in observed days. Arguments are relations' names or SQL expressions. #}
{% from "macros/observed.sql" import spells_by_user, unobserved_days %}

{#
The days beyond `length` that it takes to observe `length` days after `start`; NULL if that is more than `most`.
The row needs `unobserved`, from `spells_by_user`.
#}
{% macro days_lost(start, length, most) %}
CASE WHEN {{ unobserved_days(start, start ~ " + " ~ length) }} = 0 THEN 0 ELSE CAST(list_min([
    lost FOR lost IN range({{ most + 1 }})
    IF {{ unobserved_days(start, start ~ " + " ~ length ~ " + CAST(lost AS INTEGER)") }} <= lost
]) AS INTEGER) END
{% endmacro %}

{#
Each day from the date `first` to the date `last` on which a user had not churned, with the length of the gap that it
lies in. Only logins up to the date `known_on` close a gap.
#}
{% macro days_at_risk(logins, spells, first, last, known_on, silent_days) %}
{% set first_day %}{{ first }}{% endset %}
{% set last_day %}{{ last }}{% endset %}
{% set known_day %}{{ known_on }}{% endset %}
WITH lost AS ({{ spells_by_user(spells) }}),

gaps AS (
    SELECT
        user_id,
        day AS last_login,
        login_days,
        unobserved,
        lead(day) OVER history AS next_login,
        lead(gap_days) OVER history AS next_gap_days
    FROM {{ logins | name }} LEFT JOIN lost USING (user_id)
    WHERE day <= {{ known_on }} AND {{ first }} - day - {{ unobserved_days("day", first_day) }} < {{ silent_days }}
    WINDOW history AS (PARTITION BY user_id ORDER BY day)
),

days AS (
    SELECT
        *,
        last_login + CAST(unnest(range(
            greatest({{ first }} - last_login, 0),
            least(
                next_login - last_login,
                {{ last }} - last_login + 1,
                {{ silent_days }} + {{ unobserved_days("last_login", last_day) }}
            )
        )) AS INTEGER) AS day
    FROM gaps
)

SELECT
    *,
    day - last_login - {{ unobserved_days("last_login", "day") }} AS observed_silent_days,
    {{ unobserved_days("day", known_day) }} AS unobserved_after
FROM days
WHERE observed_silent_days < {{ silent_days }}
{% endmacro %}

{#
Each user's lifetime as known on the date `day`. It starts at their first login or, for those who are older than the
log, when they signed up. A last login is known to be the last only `silent_days` observed days later, so follow-up
ends that long before the day. `followed_days` counts the first day as 1, and is under 1 for the newest users.
#}
{% macro lifetimes(logins, users, spells, day, silent_days) %}
{% set today %}{{ day }}{% endset %}
{% set horizon %}{{ day }} - {{ silent_days }}{% endset %}
SELECT
    user_id,
    segment,
    first_day,
    CASE WHEN before_log THEN least(signed_up, first_day) ELSE first_day END AS started_on,
    last_login,
    last_login - started_on AS lifetime_days,
    {{ day }} - last_login - {{ unobserved_days("last_login", today) }} >= {{ silent_days }} AS churned,
    CASE
        WHEN churned THEN last_login
        WHEN {{ unobserved_days(horizon, today) }} = 0 THEN {{ horizon }}
        ELSE {{ horizon }} - CAST(list_min([
            lost FOR lost IN range({{ unobserved_days("DATE '1900-01-01'", today) }} + 1)
            IF {{ unobserved_days(horizon ~ " - CAST(lost AS INTEGER)", today) }} <= lost
        ]) AS INTEGER)
    END - started_on + 1 AS followed_days
FROM (SELECT user_id, max(day) AS last_login FROM {{ logins | name }} WHERE day <= {{ day }} GROUP BY user_id)
JOIN {{ users | name }} USING (user_id)
LEFT JOIN ({{ spells_by_user(spells) }}) USING (user_id)
{% endmacro %}

{# Every time that a user was chosen, whether for a list or for the holdout. #}
{% macro listings(listed, held_out) %}
SELECT user_id, day, 'listed' AS arm FROM {{ listed | safe }}
UNION ALL
SELECT user_id, day, 'holdout' FROM {{ held_out | safe }}
{% endmacro %}

{# The rows, each with `unseen_until`: the latest day up to its own on which its user was not observed, or NULL. #}
{% macro with_last_unobserved_day(rows, spells) %}
SELECT dated.*, CASE WHEN spell.first_day IS NOT NULL THEN least(spell.last_day, dated.day) END AS unseen_until
FROM {{ rows | safe }} AS dated
ASOF LEFT JOIN (FROM {{ spells | name }} WHERE feed = 'events') AS spell
    ON dated.user_id = spell.user_id AND dated.day >= spell.first_day
{% endmacro %}

{# Listings whose silence, by what is known now, was too short to qualify. #}
{% macro mistaken_listings(listed, logins, spells, min_silent_days) %}
SELECT
    listing.day,
    listing.user_id,
    CASE WHEN login.day > greatest(last_seen, unseen_until) THEN 'was_active' ELSE 'unobserved' END AS reason
FROM ({{ with_last_unobserved_day(listed, spells) }}) AS listing
ASOF LEFT JOIN (
    SELECT user_id, day FROM {{ logins | name }} WHERE user_id IN (SELECT user_id FROM {{ listed | safe }})
) AS login ON listing.user_id = login.user_id AND listing.day >= login.day
WHERE listing.day - greatest(login.day, unseen_until, last_seen)
    < least(greatest(usual_gap_days, {{ min_silent_days }}), days_since_login)
{% endmacro %}
