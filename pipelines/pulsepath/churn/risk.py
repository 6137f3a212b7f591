"""Builds `churn_risk`, and keeps the record of the models behind it."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from pulsepath.churn.features import Features
from pulsepath.churn.risk_factors import risk_factors
from pulsepath.churn.risk_model import RiskModel
from pulsepath.churn.scores import Scores
from pulsepath.churn.selection import INCUMBENT, Served, decide, refit, trial_period, trial_stands
from pulsepath.churn.silences import silent_so_far
from pulsepath.churn.user_days import TooLittleData, UserDays, importances
from pulsepath.engine.run import Run

_BACKFILL_REFIT_DAYS = 28
_BACKFILL_RETRY_DAYS = 7
_TRIAL_PERIOD = ("trial_from", "trial_to")
_TRIAL_COLUMNS = (*Scores._fields, *_TRIAL_PERIOD)


def build(run: Run) -> None:
    if run.settings_changed and run.reopen("churn_risk", "churn_models"):
        run.delete("churn_model_store", "true")
    due = run.unissued_days("churn_risk")
    lacking: list[tuple[date, str]] = []
    while due:
        features, refit_after = Features.on(run, due[0]), _BACKFILL_REFIT_DAYS
        try:
            served = _train(run, features, due[0])
        except TooLittleData as reason:
            served, refit_after = None, _BACKFILL_RETRY_DAYS
            lacking.append((due[0], str(reason)))
        days = [day for day in due if day < due[0] + timedelta(days=refit_after)]
        if served:
            run.map_shards(_score, features, days, served.name, served.trained_on, served.model.to_bytes())
        due = due[len(days) :]
    if lacking:
        when = f"{lacking[-1][0]}{' or before' * (len(lacking) > 1)}"
        run.note(f"too little data for churn probabilities on {when}: {lacking[-1][1]}")


def _train(run: Run, features: Features, day: date) -> Served:
    incumbent, settings, seed = None if run.backfill else stored_model(run), run.config.churn, run.config.seed
    silent_days = features.silent_days
    changed_from = date.min if run.settings_changed else run.changed.get("login_traits", day)
    if incumbent and trial_stands(incumbent, day, silent_days, settings, changed_from):
        training, _ = features.risk_sample(run, day, with_trial=False)
        decision = refit(incumbent, training, day, settings, seed)
        scores = _recorded_trial(run, incumbent.trained_on)
    else:
        training, trial = features.risk_sample(run, day)
        decision = decide(training, trial, incumbent, day=day, silent_days=silent_days, settings=settings, seed=seed)
        period = dict(zip(_TRIAL_PERIOD, trial_period(day, silent_days), strict=True))
        scores = {name: found._asdict() | period for name, found in decision.scores.items()}
    _record(run, day, training, decision.served, scores)
    served = decision.served
    if not run.backfill:
        run.note(f"risk model: {served.name} of {served.trained_on}; {decision.why}")
        if settings.follows_a_definition:
            run.note(f"churn is {features.silent_days} silent days, by {settings.silent_days} where it has a figure")
        if served is not incumbent:
            _store(run, served)
    return served


def _score(run: Run, features: Features, days: list[date], name: str, trained_on: date, saved: bytes) -> None:
    rows = features.to_forecast(run, days)
    if not len(rows):
        return
    model = RiskModel.from_bytes(saved)
    due, probability, earlier_probability = with_earlier_probability(rows, model.predict(rows)[name])
    forecasts = due.about.assign(
        churn_probability=probability,
        earlier_probability=earlier_probability,
        days_since_login=(due.about["day"] - due.about["last_login"]).dt.days,
        observed_silent_days=silent_so_far(due),
        churn_after_days=features.silent_days,
        model=name,
        trained_on=trained_on,
    )
    factors = risk_factors(due, model.contributions(due))
    run.write("churn_risk", pa.Table.from_pandas(forecasts).append_column("risk_factors", factors))


def with_earlier_probability(rows: UserDays, probability: np.ndarray) -> tuple[UserDays, np.ndarray, np.ndarray]:
    """Of the rows of `Features.to_forecast`, those of the forecast days, with their probability then and earlier."""
    is_due = rows.about["earlier_day"].notna().to_numpy()
    by_day = pd.Series(probability, pd.MultiIndex.from_frame(rows.about[["user_id", "day"]]))
    earlier = by_day.reindex(pd.MultiIndex.from_frame(rows.about.loc[is_due, ["user_id", "earlier_day"]]))
    return rows[is_due], probability[is_due], earlier.to_numpy()


def _recorded_trial(run: Run, day: date) -> dict[str, dict[str, object]]:
    query = "FROM churn_models WHERE trained_on = ? AND model <> ?"
    rows = run.db.sql(query, params=[day, INCUMBENT]).to_arrow_table().to_pylist()
    return {row["model"]: {name: row[name] for name in _TRIAL_COLUMNS} for row in rows}


def _record(run: Run, day: date, training: UserDays, served: Served, scores: dict[str, dict[str, object]]) -> None:
    winner = served.name if served.trained_on == day else INCUMBENT
    shared = {
        "trained_on": day,
        "churn_after_days": served.model.silent_days,
        "data_from": training.about["day"].min().date(),
        "n_rows": len(training),
        "n_users": training.n_users(),
    }
    features = importances(served.model.features, served.model.importance(served.name))
    rows = [
        {**shared, **found, "model": name, "served": name == winner, "features": features if name == winner else None}
        for name, found in ({winner: dict.fromkeys(_TRIAL_COLUMNS)} | scores).items()
    ]
    if day in run.unissued_days("churn_models"):
        run.write("churn_models", pa.Table.from_pylist(rows))


def stored_model(run: Run) -> Served | None:
    for name, trained_on, model, twin in run.db.execute(
        "SELECT name, trained_on, model, twin FROM churn_model_store"
    ).fetchall():
        return Served(name, trained_on, RiskModel.from_bytes(model), twin and RiskModel.from_bytes(twin))
    return None


def _store(run: Run, served: Served) -> None:
    row = {**vars(served), "model": served.model.to_bytes(), "twin": served.twin and served.twin.to_bytes()}
    run.delete("churn_model_store", "true")
    run.write("churn_model_store", pa.Table.from_pylist([row]))
