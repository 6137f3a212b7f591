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
Each silence in which its user had not yet churned on some day from the date `first` to the date `last`. Those days are
`range(start, stop)` days after `last_login`. Only logins up to the date `known_on` end a silence.
#}
{% macro silences(logins, spells, first, last, known_on, silent_days) %}
{% set last_day %}{{ last }}{% endset %}
WITH lost AS MATERIALIZED ({{ spells_by_user(spells) }}),

gaps AS (
    SELECT user_id, previous_login AS last_login, login_days - 1 AS login_days, day AS next_login, gap_days AS next_gap_days
    FROM {{ logins | name }}
    WHERE day > {{ first }} AND day <= {{ known_on }} AND previous_login <= {{ last }}
    UNION ALL
    SELECT user_id, max(day), max(login_days), NULL, NULL
    FROM {{ logins | name }}
    WHERE day <= {{ known_on }} AND day > (
        SELECT {{ first }} - {{ silent_days }} - coalesce(max({{ unobserved_days("DATE '1900-01-01'", last_day) }}), 0) FROM lost
    )
    GROUP BY user_id
),

spans AS (
    SELECT *, greatest({{ first }} - last_login, 0) AS start, least(next_login, {{ last }} + 1) - last_login AS length FROM gaps
)

SELECT
    * EXCLUDE (next_login, length, unobserved),
    CAST(CASE
        WHEN length <= {{ silent_days }} THEN length
        ELSE least(length, {{ silent_days }} + {{ unobserved_days("last_login", last_day) }})
    END AS INTEGER) AS stop
FROM spans LEFT JOIN lost USING (user_id)
WHERE start < stop
{% endmacro %}

{#
The days of `silences` on which the user had not churned. The condition `worth_a_look` comes before any unobserved days
are counted, which is the dear part.
#}
{% macro days_at_risk(silences, spells, known_on, silent_days, worth_a_look="true") %}
{% set known_day %}{{ known_on }}{% endset %}
SELECT
    *,
    day - last_login - {{ unobserved_days("last_login", "day") }} AS observed_silent_days,
    {{ unobserved_days("day", known_day) }} AS unobserved_after
FROM (
    FROM (SELECT *, last_login + CAST(unnest(range(start, stop)) AS INTEGER) AS day FROM {{ silences | safe }})
    WHERE {{ worth_a_look | safe }}
)
LEFT JOIN ({{ spells_by_user(spells) }}) USING (user_id)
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

{# The latest day up to `day` on which the segments' gap references are taken for the features: one in every 28. #}
{% macro reference_day(day) %}({{ day | safe }} - CAST(({{ day | safe }} - DATE '1900-01-01') % 28 AS INTEGER)){% endmacro %}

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
