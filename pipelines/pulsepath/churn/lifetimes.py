"""Builds the Kaplan-Meier curves, the night's three lifetime forests, and each user's curve."""

import numpy as np
import pandas as pd
import pyarrow as pa
from sksurv.nonparametric import kaplan_meier_estimator

from pulsepath.churn import lifetime_models as models
from pulsepath.churn.features import Features, breakdown_groups
from pulsepath.churn.lifetime_models import LifetimeModel
from pulsepath.churn.user_days import TooLittleData, UserDays, importances
from pulsepath.engine.run import Run
from pulsepath.sqltext import literal
from pulsepath.survival import SurvivalForest, survival_target
from pulsepath.survival.nonparametric import RiskSets, rank_among
from pulsepath.survival.outcomes import as_intervals

_CURVE_POINTS = 48
_EARLY_DAYS = (0, 1, 3, 7, 14, 30)
_CHANCES_AT_ONCE = 4_000_000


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
        saved = (name, names, forest.to_bytes())
    except TooLittleData as reason:
        run.note(f"too little data for lifetime forecasts: {reason}")
        saved = None
    run.map_shards(_write_users, features, saved)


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


def _write_users(run: Run, features: Features, saved: tuple[str, list[str], bytes] | None) -> None:
    lifetimes = run.render_file("user_lifetimes/lifetimes.sql", silent_days=features.silent_days)
    run.db.execute(f"CREATE TEMP TABLE lifetimes AS {lifetimes}")
    run.db.execute("""
        CREATE TEMP TABLE forecasts (
            user_id VARCHAR, model VARCHAR, ages INT[], returns FLOAT, median DOUBLE, survival FLOAT[]
        )""")
    if saved:
        name, names, forest = saved
        _forecast(run, features, LifetimeModel(name, names, SurvivalForest.from_bytes(forest)))
    run.write("user_lifetimes", run.render_file("user_lifetimes/with_forecasts.sql"))


def _forecast(run: Run, features: Features, model: LifetimeModel) -> None:
    rows = features.of(
        run,
        f"""SELECT user_id, {"first_day" if model.name == models.STATIC else "last_login"} AS day, lifetime_days,
            {literal(run.day)} - started_on AS age, 1 - churn_probability AS returns
        FROM lifetimes WHERE NOT churned AND churn_probability IS NOT NULL""",
    )
    longest = model.forest.unique_times_[-1] - 1
    ages = np.unique(np.r_[_EARLY_DAYS, np.linspace(0, longest, _CURVE_POINTS)].clip(max=longest).astype(int))
    at_once = _CHANCES_AT_ONCE // len(model.forest.unique_times_)
    for start in range(0, len(rows), at_once):
        run.db.register("predicted", _predicted(model, rows[np.arange(len(rows))[start : start + at_once]], ages))
        run.db.execute(
            "INSERT INTO forecasts SELECT user_id, ?, ?, returns, median, survival FROM predicted",
            [model.name, ages.tolist()],
        )


def _predicted(model: LifetimeModel, rows: UserDays, ages: np.ndarray) -> pa.Table:
    """Someone who comes back has outlived their age today, and goes on from there as the forest expects."""
    returns = rows.about["returns"].to_numpy(np.float32)
    # The forests' clock is a day ahead of lifetime.
    times = np.r_[0, model.forest.unique_times_]
    onward = model.forest.predict_survival(rows.select(model.features), times, rows.about["age"] + 1)
    chances = returns[:, None] * onward.astype(np.float32)
    halved_at = np.r_[times - 1, np.inf][(chances > 0.5).sum(axis=1)]
    survival = pa.FixedSizeListArray.from_arrays(chances[:, rank_among(times, ages + 1) - 1].ravel(), len(ages))
    median = np.maximum(halved_at, rows.about["lifetime_days"].to_numpy())
    return pa.table({"user_id": rows.about["user_id"], "returns": returns, "median": median, "survival": survival})
