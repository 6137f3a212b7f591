WITH configured AS (
    SELECT '' AS release, {{ day }} AS release_day WHERE false
    {% for name, first_day in config.releases.items() %} UNION ALL SELECT {{ name }}, {{ first_day }} {% endfor %}
),

everyone AS (SELECT day, dau FROM active_users WHERE breakdown = 'all'),

uptake AS (
    SELECT
        value AS release,
        valid_from AS day,
        sum(count(*)) OVER (PARTITION BY value ORDER BY valid_from RANGE INTERVAL 6 DAYS PRECEDING) AS users,
        min(valid_from) OVER (PARTITION BY value) AS first_seen
    FROM user_attributes ANTI JOIN automated_users USING (user_id)
    WHERE attribute = 'app_version' AND value IS NOT NULL
    GROUP BY value, valid_from
),

found AS (
    SELECT release, min(day) AS release_day
    FROM uptake JOIN everyone USING (day)
    -- A version seen in the log's first week is older than the log.
    WHERE first_seen >= (SELECT min(day) FROM everyone) + 7
        AND users >= greatest({{ config.comparisons.release_share }} * dau, 5)
    GROUP BY release
)

SELECT *, 'config' AS source FROM configured WHERE release_day <= {{ day }}
UNION ALL
SELECT *, 'app_version' FROM found ANTI JOIN configured USING (release)
