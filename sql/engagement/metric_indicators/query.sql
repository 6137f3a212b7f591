{% from "macros/gaps.sql" import segments_with_history with context %}
{% from "macros/standings.sql" import with_trailing_sums with context %}
{% set settings = config.engagement %}
{% set trailing = config.metrics.trailing_sums.items()
    | selectattr("0", "in", settings.indicator_metrics) | map("last") | list %}
{% set logins %}
{% if trailing %}
{% set amounts, lengths = trailing | map("first") | unique | list, trailing | map("last") | unique | list %}
({{ with_trailing_sums("observed_logins", lengths, amounts, "observed_logins") }})
{% else %}
observed_logins
{% endif %}
{% endset %}

{#
For each login in the span of `run_days`: how many of its `owner`'s logins on earlier days there are, and how many have
a value at most its own. Those before the span are a histogram. Within it, a rank in the frame of earlier days counts
the greater ones.
#}
{% macro earlier_logins(readings, span, owner) %}
WITH histogram AS (
    SELECT
        metric,
        {{ owner | name }} AS owner,
        -- Only near a value in the span does an exact one matter; rounding the rest leaves far fewer to sort.
        if(floor(value * 16) IN (SELECT floor(value * 16) FROM {{ span | name }}), value, floor(value * 16) / 16) AS rounded,
        count(*) AS logins
    FROM {{ readings | name }} SEMI JOIN {{ span | name }} USING ({{ owner | name }})
    WHERE day < (SELECT min(day) FROM run_days)
    GROUP BY ALL
),

before_span AS (
    SELECT
        metric,
        owner,
        rounded AS value,
        sum(logins) OVER (PARTITION BY metric, owner ORDER BY rounded ROWS UNBOUNDED PRECEDING) AS at_most
    FROM histogram
)

SELECT
    span.metric,
    user_id,
    day,
    count(*) OVER earlier + coalesce(total, 0) AS logins,
    count(*) OVER earlier - rank(ORDER BY span.value DESC) OVER earlier + 1 + coalesce(at_most, 0) AS at_most
FROM {{ span | name }} AS span
ASOF LEFT JOIN before_span
    ON span.metric = before_span.metric
    AND span.{{ owner | name }} = before_span.owner
    AND span.value >= before_span.value
LEFT JOIN (SELECT metric, owner, max(at_most) AS total FROM before_span GROUP BY ALL) AS totals
    ON span.metric = totals.metric AND span.{{ owner | name }} = totals.owner
WINDOW earlier AS (
    PARTITION BY span.metric, span.{{ owner | name }} ORDER BY day - DATE '1970-01-01'
    RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
)
{% endmacro %}

{% if settings.indicator_metrics %}
WITH readings AS NOT MATERIALIZED (
    {% for metric in settings.indicator_metrics %}
    SELECT {{ metric }} AS metric, user_id, segment, true AS everyone, day, CAST({{ metric | name }} AS DOUBLE) AS value
    FROM {{ logins }}
    {% if not loop.last %} UNION ALL {% endif %}
    {% endfor %}
),

span AS (FROM readings WHERE day BETWEEN (SELECT min(day) FROM run_days) AND (SELECT max(day) FROM run_days)),

established AS ({{ segments_with_history("gap_counts") }}),

-- Everyone's reference is worked out only if some segment needs it.
pooled_span AS (FROM span WHERE EXISTS (FROM span ANTI JOIN established USING (segment, day))),

indicators AS (
    SELECT
        span.*,
        CASE WHEN endo.logins >= {{ settings.min_own_history }} THEN endo.at_most / endo.logins END AS ecdf_endo,
        CASE
            WHEN (segment, day) IN (SELECT (segment, day) FROM established) THEN exo.at_most / nullif(exo.logins, 0)
            ELSE pooled.at_most / nullif(pooled.logins, 0)
        END AS ecdf_exo,
        CASE
            WHEN count(*) OVER (PARTITION BY metric, segment, day) >= {{ settings.min_reference_users }}
                THEN cume_dist() OVER (PARTITION BY metric, segment, day ORDER BY value)
            ELSE cume_dist() OVER (PARTITION BY metric, day ORDER BY value)
        END AS ecdf_snp
    FROM span
    SEMI JOIN run_days USING (day)
    JOIN ({{ earlier_logins("readings", "span", "user_id") }}) AS endo USING (metric, user_id, day)
    JOIN ({{ earlier_logins("readings", "span", "segment") }}) AS exo USING (metric, user_id, day)
    LEFT JOIN ({{ earlier_logins("readings", "pooled_span", "everyone") }}) AS pooled USING (metric, user_id, day)
)

SELECT
    *,
    {% for angle in ("endo", "exo", "snp") %}
    coalesce(ecdf_{{ angle | safe }} <= {{ settings.low_level }}, false) AS flag_{{ angle | safe }},
    {% endfor %}
FROM indicators
{% else %}
FROM metric_indicators WHERE false
{% endif %}
