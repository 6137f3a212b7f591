"""Builds the Kaplan-Meier curves, the night's three lifetime forests, and each user's curve."""

import numpy as np
import pandas as pd
import pyarrow as pa

from pulsepath.churn import lifetime_models as models
from pulsepath.churn.features import Features
from pulsepath.churn.lifetime_models import LifetimeModel
from pulsepath.churn.user_days import TooLittleData, importances
from pulsepath.engine.run import Run
from pulsepath.sqltext import literal
from pulsepath.survival import SurvivalForest, kaplan_meier, survival_target

_CURVE_POINTS = 48
_EARLY_DAYS = (0, 1, 3, 7, 14, 30)


def build(run: Run) -> None:
    features = Features.on(run, run.day)
    _write_segment_curves(run, features)
    run.delete("lifetime_models", f"trained_on = {literal(run.day)}")
    try:
        name, names, forest = _train(run, features)
        saved = (name, names, forest.to_bytes())
    except TooLittleData as reason:
        run.note(f"too little data for lifetime forecasts: {reason}")
        saved = None
    run.map_shards(_write_users, features, saved)


def _lifetimes(run: Run, features: Features) -> str:
    return run.render("{% from 'macros/churn.sql' import lifetimes %}{{ lifetimes(day, k) }}", k=features.silent_days)


def _write_segment_curves(run: Run, features: Features) -> None:
    users = run.db.execute(
        f"SELECT segment, churned, followed_days FROM ({_lifetimes(run, features)}) WHERE followed_days > 0"
    ).df()
    if not users["churned"].any():
        return
    y, curves = survival_target(users["churned"], users["followed_days"] - 1), []
    for segment, members in models.segments_of(users["segment"]):
        curve = kaplan_meier(y[members])
        columns = {"lifetime_days": curve.times, "n_churned": curve.n_events, "survival": curve.estimate}
        curves.append(pd.DataFrame({**vars(curve), **columns, "segment": segment}))
    run.write("survival_curves", pd.concat(curves))


def _train(run: Run, features: Features) -> LifetimeModel:
    settings, seed = run.config.churn, run.config.seed
    rows = features.lifetime_sample(run, settings.max_training_rows)
    models.require_enough(rows, settings)
    training, test = (models.rows_of(rows, users) for users in models.split(rows, np.random.default_rng(seed)))
    fitted = {name: models.fit(name, training, settings, seed) for name in models.FORESTS}
    times = models.scored_times(rows)
    scores = {
        name: list(models.integrated_brier_scores(test, times, *models.curves(model, test, times)))
        for name, model in fitted.items()
    }
    chosen: str = settings.lifetime_model
    if chosen == "best":
        chosen = min(scores, key=lambda name: scores[name][0].ibs_frozen)
    shared = {"trained_on": run.day, "data_from": rows.about["day"].min().date(), "n_users": training.n_users()}
    records = [
        {
            **shared,
            **ibs._asdict(),
            "model": name,
            "served": name == chosen,
            "features": importances(model.features, model.forest.feature_importances_)
            if ibs.segment == "all"
            else None,
        }
        for name, model in fitted.items()
        for ibs in scores[name]
    ]
    run.write("lifetime_models", pa.Table.from_pylist(records))
    return fitted[chosen]


def _write_users(run: Run, features: Features, saved: tuple[str, list[str], bytes] | None) -> None:
    run.db.execute(f"CREATE TEMP TABLE lifetimes AS {_lifetimes(run, features)}")
    run.db.execute(
        "CREATE TEMP TABLE forecasts (user_id VARCHAR, model VARCHAR, median DOUBLE, days INT[], survival FLOAT[])"
    )
    if saved:
        name, names, forest = saved
        _forecast(run, features, LifetimeModel(name, names, SurvivalForest.from_bytes(forest)))
    run.write(
        "user_lifetimes",
        """SELECT
            *,
            nullif(median, 'inf') AS median_lifetime_days,
            [day FOR day IN days IF day >= lifetime_days] AS curve_days,
            survival[len(days) - len(curve_days) + 1:] AS curve
        FROM lifetimes LEFT JOIN forecasts USING (user_id)""",
    )


def _forecast(run: Run, features: Features, model: LifetimeModel) -> None:
    day = "first_day" if model.name == models.STATIC else "last_login"
    rows = features.of(run, f"SELECT user_id, {day} AS day, lifetime_days AS lasted FROM lifetimes WHERE NOT churned")
    if not len(rows):
        return
    longest = model.forest.unique_times_[-1] - 1
    days = np.unique(np.r_[_EARLY_DAYS, np.linspace(0, longest, _CURVE_POINTS)].clip(max=longest).astype(int))
    # The forests' clock is a day ahead of lifetime.
    curves, medians = model.forest.predict_survival_and_median(
        rows.select(model.features), days + 1, rows.about["lasted"]
    )
    survival = pa.FixedSizeListArray.from_arrays(curves.astype(np.float32).ravel(), len(days))
    run.db.register("predicted", pa.table({"user_id": rows.about["user_id"], "median": medians, "survival": survival}))
    run.db.execute(
        "INSERT INTO forecasts SELECT user_id, ?, median - 1, ?, survival FROM predicted", [model.name, days.tolist()]
    )
