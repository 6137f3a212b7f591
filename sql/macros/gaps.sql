{#
ECDF indicators of the observed days between logins, or between days with an activity, which then stand in for logins.
A group is a (breakdown, segment). Arguments that name relations take a table, a CTE or a subquery in brackets.
Import `with context`.
#}
{% from "macros/breakdowns.sql" import as_of, shown_groups %}
{% from "macros/observed.sql" import spells_by_user, unobserved_days, with_observed_silence %}
{% from "macros/standings.sql" import standings_on_run_days with context %}
{% set longest = config.engagement.max_gap_days %}
{% set level = config.engagement.flag_level %}
{% set enough_users = config.engagement.min_reference_users %}

{# The days of `logins` on which a metric is positive, with the columns that these macros read. #}
{% macro days_with(metric, logins, spells) %}
SELECT user_id, day, segment, login_days, day - previous - {{ unobserved_days("previous", "day") }} AS gap_days
FROM (
    SELECT user_id, day, segment, lag(day) OVER history AS previous, row_number() OVER history AS login_days
    FROM {{ logins | safe }}
    WHERE {{ metric | name }} > 0
    WINDOW history AS (PARTITION BY user_id ORDER BY day)
)
LEFT JOIN ({{ spells_by_user(spells) }}) USING (user_id)
{% endmacro %}

{# The standings of recent users on each of `run_days`, with their observed silence and that day's segment. #}
{% macro placed_on_run_days(logins, spells, segments) %}
WITH recent AS (SELECT * EXCLUDE (segment) FROM ({{ standings_on_run_days(logins, longest) }})),
counted AS ({{ with_observed_silence("recent", spells) }})

{{ as_of("counted", segments, "segment") }}
{% endmacro %}

{# Each group and day that gets rows, among `run_days`. #}
{% macro group_days(groups) %}
SELECT breakdown, segment, day FROM ({{ shown_groups(groups) }}) JOIN run_days ON day >= first_day
{% endmacro %}

{# The rows of `gap_counts` from `since`, for `logins` with an `activity` and a group. #}
{% macro count_gaps(logins) %}
WITH visits AS NOT MATERIALIZED (
    SELECT activity, breakdown, segment, user_id, day, if(gap_days <= {{ longest }}, gap_days, 0) AS gap_days
    FROM {{ logins | safe }}
),

earlier AS (
    SELECT activity, breakdown, segment, user_id, count(*) AS earlier_days, count_if(gap_days > 0) AS earlier_gaps
    FROM visits
    WHERE day < {{ since }} AND user_id IN (SELECT user_id FROM visits WHERE day >= {{ since }})
    GROUP BY ALL
),

numbered AS (
    SELECT
        *,
        coalesce(earlier_days, 0) + row_number() OVER history AS nth_day,
        coalesce(earlier_gaps, 0) + count(nullif(gap_days, 0)) OVER history AS nth_gap
    FROM visits LEFT JOIN earlier USING (activity, breakdown, segment, user_id)
    WHERE day >= {{ since }}
    WINDOW history AS (PARTITION BY activity, breakdown, segment, user_id ORDER BY day ROWS UNBOUNDED PRECEDING)
)

-- Going from n - 1 to n adds 2n - 1 to a square.
SELECT
    activity,
    breakdown,
    segment,
    day,
    gap_days,
    count(*) AS users,
    sum(2 * nth_day - 1) AS squares,
    sum(if(gap_days > 0, 2 * nth_gap - 1, 0)) AS gap_squares
FROM numbered
GROUP BY ALL
{% endmacro %}

{# Each (segment, day) of `run_days` for which enough people had made the segment's earlier logins. #}
{% macro segments_with_history(counts) %}
SELECT segment, run_days.day
FROM (
    SELECT segment, day, sum(users) AS logins, sum(squares) AS squares
    FROM {{ counts | safe }}
    WHERE activity = 'login'
    GROUP BY ALL
) AS counted
JOIN run_days ON counted.day < run_days.day
GROUP BY segment, run_days.day
HAVING sum(logins) ** 2 >= {{ enough_users }} * sum(squares)
{% endmacro %}

{#
For each (segment, day) in `segment_days`, and each current gap from 1 to one past the longest: `ecdf_exo`, the share of
the gaps closed before the day that are shorter, and `exo_days`, the equivalent churn definition.
#}
{% macro exo_references(segment_days, counts, activity="login") %}
{% set groups %}(SELECT 'segment' AS breakdown, segment, day FROM {{ segment_days | safe }}){% endset %}
{{ exo_of_groups(groups, counts, activity) }}
{% endmacro %}

{# The same for any groups, and for `all`. #}
{% macro exo_of_groups(groups, counts, activity="login") %}
WITH wanted AS ({{ _and_all(groups) }}),

-- A gap joins the reference on the first wanted day after it closes.
newly_closed AS (
    SELECT wanted.*, gap_days, sum(users) AS gaps, sum(gap_squares) AS squares
    FROM (FROM ({{ with_everyone(counts) }}) WHERE activity = {{ activity }} AND gap_days > 0) AS closed
    ASOF JOIN wanted ON closed.breakdown = wanted.breakdown AND closed.segment = wanted.segment AND closed.day < wanted.day
    GROUP BY wanted.breakdown, wanted.segment, wanted.day, gap_days
),

histograms AS (
    SELECT
        breakdown,
        segment,
        day,
        gap_days,
        sum(coalesce(gaps, 0)) OVER so_far AS gaps,
        sum(coalesce(squares, 0)) OVER so_far AS squares
    FROM ({{ _every_gap("wanted") }})
    LEFT JOIN newly_closed USING (breakdown, segment, day, gap_days)
    WINDOW so_far AS (PARTITION BY breakdown, segment, gap_days ORDER BY day ROWS UNBOUNDED PRECEDING)
)

FROM ({{ _shares("histograms", "exo") }})
{% endmacro %}

{# The same with `ecdf_snp` and `snp_days`, from `current`: the `users` by group, `day` and current `gap_days`. #}
{% macro snp_of_groups(groups, current) %}
WITH wanted AS ({{ _and_all(groups) }}),

histograms AS (
    SELECT breakdown, segment, day, gap_days, coalesce(sum(users), 0) AS gaps, gaps AS squares
    FROM ({{ _every_gap("wanted") }})
    LEFT JOIN (FROM {{ current | safe }} WHERE gap_days <= {{ longest }}) USING (breakdown, segment, day, gap_days)
    GROUP BY breakdown, segment, day, gap_days
)

FROM ({{ _shares("histograms", "snp") }})
{% endmacro %}

{# Counts by group, with the segments' repeated under `all`. #}
{% macro with_everyone(counts) %}
FROM {{ counts | safe }}
UNION ALL
SELECT * REPLACE ('all' AS breakdown, 'all' AS segment) FROM {{ counts | safe }} WHERE breakdown = 'segment'
{% endmacro %}

{% macro _and_all(groups) %}
SELECT breakdown, segment, day FROM {{ groups | safe }} UNION SELECT 'all', 'all', day FROM {{ groups | safe }}
{% endmacro %}

{% macro _every_gap(groups) %}
FROM {{ groups | name }}, (SELECT CAST(range AS INTEGER) AS gap_days FROM range(1, {{ longest + 2 }}))
{% endmacro %}

{# The square of the gaps, over the sum of each person's square, is the number of people that they amount to. #}
{% macro _shares(histograms, angle) %}
WITH own AS (
    SELECT
        breakdown,
        segment,
        day,
        gap_days,
        (sum(gaps) OVER (reference ORDER BY gap_days ROWS UNBOUNDED PRECEDING) - gaps) / nullif(sum(gaps) OVER reference, 0)
            AS share,
        breakdown <> 'all'
            AND (sum(gaps) OVER reference) ** 2 < {{ enough_users }} * greatest(sum(squares) OVER reference, 1) AS is_borrowed
    FROM {{ histograms | name }}
    WINDOW reference AS (PARTITION BY breakdown, segment, day)
),

chosen AS (
    SELECT own.* REPLACE (if(own.is_borrowed, everyone.share, own.share) AS share)
    FROM own JOIN (FROM own WHERE breakdown = 'all') AS everyone USING (day, gap_days)
)

SELECT
    * RENAME (share AS ecdf_{{ angle | safe }}, is_borrowed AS {{ angle | safe }}_is_borrowed),
    min(gap_days - 1) FILTER (share >= {{ level }}) OVER (PARTITION BY breakdown, segment, day) AS {{ angle | safe }}_days
FROM chosen
{% endmacro %}

{#
The rows of `standings`, which have `segment`, `days_since_login`, `observed_silent_days`, `gap_days` and `login_days`.
For endo and each of `angles` that `references` has, they gain `ecdf_ANGLE`, `flag_ANGLE` and `ANGLE_days`.
#}
{% macro with_gap_indicators(standings, logins, references, angles=["exo"]) %}
WITH placed AS (
    SELECT
        *,
        CASE WHEN days_since_login = 0 THEN gap_days ELSE observed_silent_days + 1 END AS judged_gap,
        login_days - CAST(days_since_login = 0 AS INTEGER) AS earlier_logins
    FROM {{ standings | safe }}
),

-- Each login is packed into one integer, as sorting those is several times faster than an ordered aggregate.
histories AS (
    SELECT user_id, list_sort(list((CAST(login_days AS BIGINT) << 16) + least(gap_days, {{ longest + 1 }}))) AS packed
    FROM {{ logins | safe }}
    SEMI JOIN placed USING (user_id)
    GROUP BY user_id
),

-- A user's own reference only changes when they log in, so many days share one.
own_references AS MATERIALIZED (
    SELECT
        user_id,
        earlier_logins,
        [gap FOR gap IN gaps[:earlier_logins] IF gap <= {{ longest }}] AS own_gaps,
        CASE WHEN len(own_gaps) >= {{ config.engagement.min_own_history }} THEN len(own_gaps) END AS n_gaps,
        -- Rounds up by the flag's own comparison, since in floats ceil(level * n) can be one too many.
        CAST(floor({{ level }} * n_gaps) AS INTEGER) AS covered,
        list_sort(own_gaps)[covered + CAST(covered / n_gaps < {{ level }} AS INTEGER)] AS endo_days
    FROM (SELECT DISTINCT user_id, earlier_logins FROM placed)
    JOIN (SELECT user_id, [CAST(login & 65535 AS SMALLINT) FOR login IN packed] AS gaps FROM histories) USING (user_id)
),

indicators AS (
    SELECT
        own.* EXCLUDE (judged_gap),
        {% for angle in angles %}
        CASE WHEN judged_gap IS NOT NULL THEN ecdf_{{ angle | safe }} END AS ecdf_{{ angle | safe }},
        {{ angle | safe }}_days,
        {% endfor %}
    FROM (
        SELECT
            placed.* EXCLUDE (earlier_logins),
            len([gap FOR gap IN own_gaps IF gap < judged_gap]) / n_gaps AS ecdf_endo,
            endo_days
        FROM placed JOIN own_references USING (user_id, earlier_logins)
    ) AS own
    JOIN {{ references | safe }} AS reference
        ON own.segment = reference.segment
        AND own.day = reference.day
        AND least(judged_gap, {{ longest + 1 }}) = reference.gap_days
)

SELECT
    *,
    {% for angle in ["endo"] + angles %}
    coalesce(observed_silent_days > 0 AND ecdf_{{ angle | safe }} >= {{ level }}, false) AS flag_{{ angle | safe }},
    {% endfor %}
FROM indicators
{% endmacro %}

{# A row unless, on the last of `run_days`, `rows` has one for each user with a recent day in `logins`. #}
{% macro unaccounted(rows, logins) %}
SELECT 1 FROM {{ rows | safe }}
WHERE day = (SELECT max(day) FROM run_days)
HAVING count(*) <> (
    SELECT count(DISTINCT user_id) FROM {{ logins | safe }}
    WHERE day BETWEEN (SELECT max(day) - {{ longest }} FROM run_days) AND (SELECT max(day) FROM run_days)
)
{% endmacro %}
