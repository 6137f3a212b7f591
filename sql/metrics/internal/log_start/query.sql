WITH weeks AS (
    SELECT day, sum(count(*)) OVER (ORDER BY day RANGE BETWEEN CURRENT ROW AND INTERVAL 6 DAYS FOLLOWING) AS newcomers
    FROM user_daily
    WHERE gap_days IS NULL
    GROUP BY day
)

SELECT day FROM weeks QUALIFY newcomers >= least(3, max(newcomers) OVER ()) ORDER BY day LIMIT 1
