{# `lifetimes`, with the rows of `forecasts`. Each curve starts at the lifetime that its user has reached. #}
SELECT
    * REPLACE (CASE WHEN NOT churned THEN churn_probability END AS churn_probability),
    nullif(median, 'inf') AS median_lifetime_days,
    [age FOR age IN ages IF age > lifetime_days] AS later_ages,
    CASE WHEN model IS NOT NULL THEN [lifetime_days] || later_ages END AS curve_days,
    CASE WHEN model IS NOT NULL THEN [returns] || survival[len(ages) - len(later_ages) + 1:] END AS curve
FROM lifetimes LEFT JOIN forecasts USING (user_id)
