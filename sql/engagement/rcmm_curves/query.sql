{% from "macros/segments.sql" import segment_and_all, segment_run_days %}
{% from "macros/standings.sql" import exact, standings_on_run_days with context %}
{% set metrics = config.engagement.rcmm.missed_metrics %}

-- A user is a churner for every k up to their longest silence, and has returned for every k up to their longest closed
-- one. So each figure is a histogram over those lengths, summed from the long end.
WITH silences AS (
    SELECT day, segment, ever, closed, count(*) AS users
    FROM (
        SELECT day, segment, greatest(longest_silence_days, days_since_login) AS ever, longest_silence_days AS closed
        FROM ({{ standings_on_run_days() }})
        JOIN user_segments USING (user_id)
    )
    GROUP BY GROUPING SETS ((day, segment, ever), (day, segment, closed))
),

users_at AS (
    SELECT
        day,
        segment,
        coalesce(ever, closed) AS k,
        sum(users) FILTER (closed IS NULL) AS churners,
        sum(users) FILTER (ever IS NULL) AS returned
    FROM (SELECT * REPLACE ({{ segment_and_all() }} AS segment) FROM silences)
    GROUP BY ALL
),

amounts AS (
    SELECT
        greatest(day, (SELECT min(day) FROM run_days)) AS day,
        segment,
        longest_silence_days AS k,
        {% for metric in metrics %} sum({{ exact(metric) }}) AS amount_{{ loop.index }}, {% endfor %}
    FROM user_daily
    JOIN user_segments USING (user_id)
    GROUP BY 1, 2, 3
),

-- A login's amounts count from the first run day that it is not later than.
new_amounts_at AS (
    SELECT
        run_days.day,
        segment,
        k,
        {% for _ in metrics %} sum(amount_{{ loop.index }}) AS amount_{{ loop.index }}, {% endfor %}
    FROM (SELECT * REPLACE ({{ segment_and_all() }} AS segment) FROM amounts) AS amounts
    ASOF JOIN run_days ON amounts.day <= run_days.day
    GROUP BY ALL
),

histograms AS (
    SELECT
        day,
        segment,
        k,
        coalesce(churners, 0) AS churners,
        coalesce(returned, 0) AS returned,
        {% for _ in metrics %}
        sum(coalesce(amount_{{ loop.index }}, 0)) OVER (PARTITION BY segment, k ORDER BY day ROWS UNBOUNDED PRECEDING)
            AS amount_{{ loop.index }},
        {% endfor %}
    FROM (SELECT day, segment, unnest(range(max(k) + 1)) AS k FROM users_at GROUP BY day, segment)
    LEFT JOIN users_at USING (day, segment, k)
    LEFT JOIN new_amounts_at USING (day, segment, k)
)

SELECT
    day,
    segment,
    k,
    sum(churners) OVER at_least_k AS churners,
    sum(returned) OVER at_least_k AS returned,
    sum(histograms.returned) OVER at_least_k / sum(histograms.churners) OVER at_least_k AS returning_share,
    {% for metric in metrics %}
    {% set amount %}sum(amount_{{ loop.index }}){% endset %}
    coalesce({{ amount }} OVER at_least_k / nullif({{ amount }} OVER (PARTITION BY day, segment), 0), 0)
        AS {{ ("missed_" + metric) | name }},
    {% endfor %}
FROM histograms
SEMI JOIN ({{ segment_run_days() }}) USING (day, segment)
WINDOW at_least_k AS (PARTITION BY day, segment ORDER BY k DESC ROWS UNBOUNDED PRECEDING)
QUALIFY k > 0
