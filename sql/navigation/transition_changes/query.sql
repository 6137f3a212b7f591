{% from "macros/navigation.sql" import by_segment, named_steps %}
{% set days = config.navigation.change_days %}
{% macro g_term(observed, expected) %}
if(({{ observed | safe }}) = 0, 0, ({{ observed | safe }}) * ln(nullif({{ observed | safe }}, 0) / ({{ expected | safe }})))
{% endmacro %}
WITH counts AS (
    SELECT segment, day > {{ day }} - {{ days }} AS is_latest, from_screen, to_screen, sum(n) AS n
    FROM navigation_counts
    WHERE day > {{ day }} - {{ 2 * days }}
    GROUP BY ALL
),
named AS ({{ named_steps("counts", config) }}),
periods AS (
    SELECT segment, from_screen, to_screen, sum(if(is_latest, n, 0)) AS n, sum(if(is_latest, 0, n)) AS previous_n
    FROM ({{ by_segment("named") }})
    WHERE is_step
    GROUP BY ALL
),
compared AS (
    SELECT *, sum(n) OVER source AS n_from, sum(previous_n) OVER source AS previous_from
    FROM periods
    WINDOW source AS (PARTITION BY segment, from_screen)
    QUALIFY n_from > 0 AND previous_from > 0
),
-- The G test, since the usual z test calls one step out of a handful of views a sure change.
scored AS (
    SELECT
        *,
        n / n_from AS probability,
        previous_n / previous_from AS previous_probability,
        probability - previous_probability AS change,
        (n + previous_n) / (n_from + previous_from) AS pooled,
        {{ g_term("n", "n_from * pooled") }}
        + {{ g_term("n_from - n", "n_from * (1 - pooled)") }}
        + {{ g_term("previous_n", "previous_from * pooled") }}
        + {{ g_term("previous_from - previous_n", "previous_from * (1 - pooled)") }} AS half_g,
        sign(change) * sqrt(2 * greatest(half_g, 0)) AS z,
        -- Bonferroni's correction, with exp(-z²/2) as a bound on the normal tails.
        half_g > ln(count(*) OVER (PARTITION BY segment) / 0.01) AS is_significant
    FROM compared
)
SELECT
    *,
    {{ day }} - {{ days - 1 }} AS period_start,
    row_number() OVER (PARTITION BY segment ORDER BY abs(z) DESC, from_screen, to_screen) AS rank
FROM scored
WHERE change <> 0
QUALIFY rank <= 50
ORDER BY segment, rank
