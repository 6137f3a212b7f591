SELECT trained_on, model, served, unnest(calibration, recursive := true)
FROM churn_models
WHERE trained_on = (SELECT max(trained_on) FROM churn_models)
