-- Each user's `outcome` on one metric, and what they did `before`. It rests on the days `first` to `last` after entry.
{% set days, past = outcome.days, config.comparisons.adjust_days %}
{% set is_exercise = outcome.kind in ("met_minutes", "goals_met") %}

-- Days are left out for all arms alike, so that no user's own behaviour decides whether they count.
WITH lost_days AS (
    SELECT DISTINCT CAST(unnest(generate_series(first_day, last_day, INTERVAL 1 DAY)) AS DATE) AS day
    FROM feed_outages
    WHERE is_down AND reason <> 'low' AND (kind <> 'events') = {{ is_exercise }}
),

lost_entries AS (
    SELECT day - CAST(after AS INTEGER) AS entered_on
    FROM lost_days, range({{ first }}, {{ last + 1 }}) AS covered (after)
    GROUP BY ALL
    HAVING count(*) > {{ config.comparisons.max_unobserved_days * (last - first + 1) }}
),

entered AS (
    FROM experiment_users ANTI JOIN lost_entries USING (entered_on)
    WHERE experiment = {{ experiment }} AND entered_on + {{ last }} <= {{ day }}
),

days AS (
    SELECT *, day - entered_on AS nth
    FROM {% if is_exercise %} activity_daily {% else %} user_daily {% endif %} JOIN entered USING (user_id)
    WHERE nth BETWEEN {{ -past }} AND {{ last }} AND day >= (SELECT min(entered_on) FROM entered) - {{ past }}
),

{% set amount = outcome.name | name if outcome.kind == "amount" else ("met_minutes" | name if is_exercise else 1) %}
earlier AS (SELECT user_id, fsum({{ amount }}) AS before FROM days WHERE nth < 0 GROUP BY user_id),

outcomes AS (
    {% if outcome.kind == "funnel" %}
    SELECT user_id, 1 AS outcome
    FROM (FROM funnel_steps WHERE funnel = {{ outcome.name }}) JOIN entered USING (user_id)
    WHERE day - entered_on BETWEEN 0 AND {{ last }}
    GROUP BY user_id
    HAVING max(entered_at) FILTER (step = {{ config.engagement.funnels[outcome.name].steps | length }})
        >= min(reached_at) FILTER (step = 1)
    {% elif outcome.kind == "churn" %}
    SELECT user_id, CAST(bool_or(nth < {{ days }} AND next_login - nth > {{ last + 1 - days }}) AS INTEGER) AS outcome
    FROM (
        SELECT user_id, nth, lead(nth, 1, {{ last + 1 }}) OVER (PARTITION BY user_id ORDER BY nth) AS next_login
        FROM (SELECT user_id, nth FROM days WHERE nth > 0 UNION ALL SELECT user_id, 0 FROM entered)
    )
    GROUP BY user_id
    {% elif outcome.kind == "goals_met" %}
    SELECT user_id, avg(CAST(goal_met AS INTEGER)) AS outcome
    FROM activity_weekly JOIN entered USING (user_id)
    WHERE week_start - entered_on BETWEEN 0 AND {{ days - 1 }}
    GROUP BY user_id
    {% else %}
    SELECT user_id, fsum({{ amount }}) AS outcome FROM days WHERE nth >= {{ first }} GROUP BY user_id
    {% endif %}
)

-- Someone who never opened the app did nothing in it. Someone whose exercise was not recorded may have done any amount.
SELECT arm, CAST(coalesce(outcome, 0) AS DOUBLE) AS outcome, CAST(coalesce(before, 0) AS DOUBLE) AS before
FROM entered LEFT JOIN outcomes USING (user_id) LEFT JOIN earlier USING (user_id)
{% if is_exercise %} WHERE outcomes.outcome IS NOT NULL {% endif %}
ORDER BY user_id
