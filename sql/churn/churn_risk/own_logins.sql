{# The logins of the people in `wanted`, up to their latest day there. #}
SELECT
    person,
    login.day AS real_day,
    observed_day AS day,
    gap_days,
    login_days,
    {% for amount in amounts %} coalesce({{ amount | name }}, 0) AS {{ amount | name }}, {% endfor %}
FROM login_traits AS login
JOIN (SELECT user_id, person, max(real_day) AS latest FROM wanted GROUP BY ALL) AS own
    ON login.user_id = own.user_id AND login.day <= latest
