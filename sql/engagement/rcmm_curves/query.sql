{% from "macros/breakdowns.sql" import by_breakdown, with_cell %}
{% from "macros/gaps.sql" import group_days with context %}
{% from "macros/observed.sql" import with_observed_silence %}
{% from "macros/standings.sql" import exact, standings_on_run_days with context %}
{% set metrics = config.engagement.rcmm.missed_metrics %}

WITH logins AS NOT MATERIALIZED (
    SELECT
        user_id,
        day,
        gap_days,
        longest_silence_days,
        {% for metric in metrics %} {{ exact(metric) }} AS amount_{{ loop.index }}, {% endfor %}
    FROM observed_logins
),

standings AS ({{ standings_on_run_days("logins") }}),

observed AS ({{ with_observed_silence("standings", "unobserved_spells") }}),

-- A user is a churner for every k up to their longest silence, and has returned for every k up to their longest closed
-- one. So each figure is a histogram over those lengths, summed from the long end.
silences AS (
    SELECT day, cell, ever, closed, count(*) AS users
    FROM (
        SELECT day, cell, greatest(longest_silence_days, observed_silent_days) AS ever, longest_silence_days AS closed
        FROM ({{ with_cell("observed", "memberships") }})
    )
    GROUP BY GROUPING SETS ((day, cell, ever), (day, cell, closed))
),

users_at AS (
    SELECT
        day,
        breakdown,
        segment,
        coalesce(ever, closed) AS k,
        sum(users) FILTER (closed IS NULL) AS churners,
        sum(users) FILTER (ever IS NULL) AS returned
    FROM ({{ by_breakdown("silences", "breakdown_groups") }})
    GROUP BY ALL
),

amounts AS (
    SELECT
        greatest(day, (SELECT min(day) FROM run_days)) AS day,
        cell,
        longest_silence_days AS k,
        {% for _ in metrics %} sum(amount_{{ loop.index }}) AS amount_{{ loop.index }}, {% endfor %}
    FROM ({{ with_cell("logins", "memberships") }})
    GROUP BY 1, 2, 3
),

-- A login's amounts count from the first run day that it is not later than.
new_amounts_at AS (
    SELECT
        run_days.day,
        breakdown,
        segment,
        k,
        {% for _ in metrics %} sum(amount_{{ loop.index }}) AS amount_{{ loop.index }}, {% endfor %}
    FROM ({{ by_breakdown("amounts", "breakdown_groups") }}) AS amounts
    ASOF JOIN run_days ON amounts.day <= run_days.day
    GROUP BY ALL
),

-- Every k so far, since the amounts of someone who has left the group stay in it.
grid AS (
    SELECT day, breakdown, segment, unnest(range(longest + 1)) AS k
    FROM (
        SELECT day, breakdown, segment, max(max(k)) OVER (PARTITION BY breakdown, segment ORDER BY day) AS longest
        FROM (
            SELECT day, breakdown, segment, k FROM users_at
            UNION ALL SELECT day, breakdown, segment, k FROM new_amounts_at
        )
        GROUP BY day, breakdown, segment
    )
),

histograms AS (
    SELECT
        day,
        breakdown,
        segment,
        k,
        coalesce(churners, 0) AS churners_at,
        coalesce(returned, 0) AS returned_at,
        {% for _ in metrics %}
        sum(coalesce(amount_{{ loop.index }}, 0)) OVER so_far AS amount_{{ loop.index }},
        {% endfor %}
    FROM grid
    LEFT JOIN users_at USING (day, breakdown, segment, k)
    LEFT JOIN new_amounts_at USING (day, breakdown, segment, k)
    WINDOW so_far AS (PARTITION BY breakdown, segment, k ORDER BY day ROWS UNBOUNDED PRECEDING)
)

SELECT
    day,
    breakdown,
    segment,
    k,
    sum(churners_at) OVER at_least_k AS churners,
    sum(returned_at) OVER at_least_k AS returned,
    returned / churners AS returning_share,
    {% for metric in metrics %}
    {% set amount %}sum(amount_{{ loop.index }}){% endset %}
    coalesce({{ amount }} OVER at_least_k / nullif({{ amount }} OVER curve, 0), 0) AS {{ ("missed_" + metric) | name }},
    {% endfor %}
FROM histograms
SEMI JOIN ({{ group_days("breakdown_groups") }}) USING (day, breakdown, segment)
WINDOW curve AS (PARTITION BY day, breakdown, segment), at_least_k AS (curve ORDER BY k DESC ROWS UNBOUNDED PRECEDING)
QUALIFY k > 0 AND churners > 0
