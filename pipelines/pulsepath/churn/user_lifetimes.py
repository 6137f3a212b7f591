"""Builds each user's curve, from the night's lifetime forest and the day's risk."""

import numpy as np
import pyarrow as pa

from pulsepath.churn.features import Features
from pulsepath.churn.lifetime_models import STATIC, LifetimeModel
from pulsepath.churn.user_days import UserDays
from pulsepath.engine.run import Run
from pulsepath.sqltext import literal
from pulsepath.survival import SurvivalForest
from pulsepath.survival.nonparametric import rank_among

_CURVE_POINTS = 48
_EARLY_DAYS = (0, 1, 3, 7, 14, 30)
_CHANCES_AT_ONCE = 4_000_000


def build(run: Run) -> None:
    stored = run.db.execute("SELECT name, features, forest FROM lifetime_model_store").fetchall()
    run.map_shards(_write_users, Features.on(run, run.day), stored[0] if stored else None)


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
        f"""SELECT user_id, {"first_day" if model.name == STATIC else "last_login"} AS day, lifetime_days,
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
