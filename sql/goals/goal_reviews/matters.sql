SELECT {{ day }} AS day, user_id, 'unrecognised_report' AS reason, day AS about_day, min(factor) AS detail
FROM external_factors
WHERE day = {{ day }} AND NOT list_contains({{ config.goals.non_illness_factors }}, lower(factor))
    AND user_id NOT IN (SELECT user_id FROM goal_reviews WHERE day = {{ day }})
GROUP BY user_id, external_factors.day
