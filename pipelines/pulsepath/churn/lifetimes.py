"""Builds the Kaplan-Meier curves and the night's three lifetime forests."""

import numpy as np
import pandas as pd
import pyarrow as pa
from sksurv.nonparametric import kaplan_meier_estimator

from pulsepath.churn import lifetime_models as models
from pulsepath.churn.features import Features, breakdown_groups
from pulsepath.churn.lifetime_models import LifetimeModel
from pulsepath.churn.user_days import TooLittleData, importances
from pulsepath.engine.run import Run
from pulsepath.sqltext import literal
from pulsepath.survival import survival_target
from pulsepath.survival.nonparametric import RiskSets
from pulsepath.survival.outcomes import as_intervals


def build(run: Run) -> None:
    features, groups = Features.on(run, run.day), breakdown_groups(run)
    users = features.followed(run).select("cell, churned, followed_days, delay").df()
    curves = [
        _curve(users[members], run.config.churn.curve_confidence).assign(breakdown=breakdown, segment=segment)
        for breakdown, segment, members in models.members_of(groups, users["cell"])
        if users["churned"][members].any()
    ]
    if curves:
        run.write("survival_curves", pd.concat(curves))
    run.delete("lifetime_models", f"trained_on = {literal(run.day)}")
    try:
        name, names, forest = _train(run, features, groups)
    except TooLittleData as reason:
        run.note(f"too little data for lifetime forecasts: {reason}")
    else:
        run.write(
            "lifetime_model_store", pa.table({"name": [name], "features": [names], "forest": [forest.to_bytes()]})
        )


def _curve(users: pd.DataFrame, confidence: float) -> pd.DataFrame:
    churned, followed, delay = (users[name].to_numpy() for name in ("churned", "followed_days", "delay"))
    times, survival, limits = kaplan_meier_estimator(
        churned, followed, delay if delay.any() else None, conf_level=confidence, conf_type="log-log"
    )
    counts = RiskSets.of(as_intervals(survival_target(churned, followed), delay))
    steps = np.isin(times, counts.times)
    figures = {"survival": survival[steps], "lower": limits[0, steps], "upper": limits[1, steps]}
    return pd.DataFrame(figures).assign(
        lifetime_days=counts.times - 1, n_at_risk=counts.n_at_risk, n_churned=counts.n_events
    )


def _train(run: Run, features: Features, groups: pd.DataFrame) -> LifetimeModel:
    settings, seed = run.config.churn, run.config.seed
    rows = features.lifetime_sample(run, settings.max_training_rows)
    models.require_enough(rows, settings)
    training, test = (
        models.rows_of(rows, users) for users in models.split(rows, settings, np.random.default_rng(seed))
    )
    fitted = {name: models.fit(name, training, settings, seed) for name in models.fit_for(training)}
    times = models.scored_times(rows)
    scores = {
        name: list(models.integrated_brier_scores(test, groups, times, *models.curves(model, test, times)))
        for name, model in fitted.items()
    }
    chosen: str = settings.lifetime_model
    if chosen not in fitted:
        chosen = min(scores, key=lambda name: scores[name][0].ibs_frozen)
    shared = {"trained_on": run.day, "data_from": rows.about["day"].min().date(), "n_users": training.n_users()}
    records = [
        {
            **shared,
            **ibs._asdict(),
            "model": name,
            "served": name == chosen,
            "features": importances(model.features, model.forest.feature_importances_)
            if ibs.breakdown == "all"
            else None,
        }
        for name, model in fitted.items()
        for ibs in scores[name]
    ]
    run.write("lifetime_models", pa.Table.from_pylist(records))
    return fitted[chosen]
