{#
Where a user stands on a day. A standing is the row of their latest login up to that day, with that row's own day
renamed `last_login`, and with `day` and `days_since_login` added. Nothing later is in it.
Arguments that name relations take a table, a CTE or a subquery in brackets. Import `with context`.
#}

{# For any relation of (user_id, day). Days before a user's first login give no row. #}
{% macro standings_on(user_days, logins) %}
SELECT wanted.day, wanted.day - login.day AS days_since_login, login.* RENAME (day AS last_login)
FROM {{ user_days | safe }} AS wanted
ASOF JOIN {{ logins | safe }} AS login ON wanted.user_id = login.user_id AND wanted.day >= login.day
{% endmacro %}

{# For every user on each of `run_days`, or only while their last login is at most `within_days` back. #}
{% macro standings_on_run_days(logins, within_days=none) %}
WITH reach AS NOT MATERIALIZED (
    FROM {{ logins | safe }}
    WHERE day <= (SELECT max(day) FROM run_days)
    {% if within_days %} AND day >= (SELECT min(day) - {{ within_days }} FROM run_days) {% endif %}
),

spells AS (
    SELECT * RENAME (day AS last_login), lead(day, 1, (SELECT max(day) + 1 FROM run_days)) OVER history AS next_login
    FROM (
        FROM reach SEMI JOIN (
            SELECT user_id, max(day) AS day FROM reach WHERE day <= (SELECT min(day) FROM run_days) GROUP BY user_id
        ) USING (user_id, day)
        UNION ALL
        FROM reach WHERE day > (SELECT min(day) FROM run_days)
    )
    WINDOW history AS (PARTITION BY user_id ORDER BY day)
)

SELECT run_days.day, run_days.day - last_login AS days_since_login, spells.* EXCLUDE (next_login)
FROM spells
JOIN run_days
    ON run_days.day >= last_login
    AND run_days.day < least(next_login {% if within_days %}, last_login + {{ within_days + 1 }} {% endif %})
{% endmacro %}

{# A daily metric's value on the standing's day, silent or not. #}
{% macro on_the_day(metric) %}
{% if metric == "weekly_loyalty" %}
bit_count((CAST(recent_logins AS INTEGER) << least(days_since_login, 7)) & 127) / 7
{% elif metric == "loyalty_index" %}
login_days / (lifetime_days + days_since_login + 1)
{% else %}
CASE WHEN days_since_login = 0 THEN {{ metric | name }} ELSE 0 END
{% endif %}
{% endmacro %}

{# An amount of `user_daily` as a number whose sum does not depend on the order of the rows. #}
{% macro exact(amount) %}
{% if amount in ("sessions", "actions") %}
{{ amount | name }}
{% elif amount == "connection_seconds" %}
CAST(connection_seconds AS DECIMAL(18, 6))
{% else %}
CAST({{ amount | name }} AS DECIMAL(38, 9))
{% endif %}
{% endmacro %}

{#
The rows of `user_days`, which must be distinct, with `login_days_7d`, `actions_7d` and so on: the sums of `logins` over
that many days, ending with the row's own.
#}
{% macro with_trailing_sums(user_days, lengths, amounts, logins) %}
SELECT
    wanted.*,
    {% for length in lengths %}
    count(*) FILTER (login.day > wanted.day - {{ length }}) AS login_days_{{ length }}d,
    {% for amount in amounts %}
    CAST(coalesce(sum(login.{{ amount | name }}) FILTER (login.day > wanted.day - {{ length }}), 0) AS DOUBLE)
        AS {{ "%s_%dd" | format(amount, length) | name }},
    {% endfor %}
    {% endfor %}
FROM {{ user_days | safe }} AS wanted
LEFT JOIN (
    SELECT user_id, day, {% for amount in amounts %} {{ exact(amount) }} AS {{ amount | name }}, {% endfor %}
    FROM {{ logins | safe }}
) AS login
    ON wanted.user_id = login.user_id
    AND login.day <= wanted.day
    AND login.day > wanted.day - {{ ([0] + lengths) | max }}
GROUP BY ALL
{% endmacro %}
