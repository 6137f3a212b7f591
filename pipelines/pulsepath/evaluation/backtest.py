"""The forward backtest: on each of some past days, do what a first run on that day would, and see what happened."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from pulsepath.alerts.ranking import as_people, rank
from pulsepath.churn.features import Features
from pulsepath.churn.risk import with_earlier_probability
from pulsepath.churn.scores import Scores, score
from pulsepath.churn.selection import decide
from pulsepath.churn.silences import Silences
from pulsepath.churn.user_days import TooLittleData
from pulsepath.config.churn import EvaluationSettings
from pulsepath.engine.run import Run
from pulsepath.evaluation.baselines import risk_baselines

THE_LIST = "alert_list"


def forecast_days(day: date, silent_days: int, settings: EvaluationSettings) -> list[date]:
    latest = day - timedelta(days=silent_days)
    return sorted(latest - timedelta(days=n * settings.forecast_spacing_days) for n in range(settings.forecasts))


def forecasts_on(run: Run, day: date, silent_days: int) -> pd.DataFrame:
    """A row per model and user: `probability`, `churned`, `days_left` before churn, and whether they are `on_top`."""
    config, features = run.config, replace(Features.on(run, day), silent_days=silent_days)
    training, trial = features.risk_sample(run, day)
    served = decide(
        training, trial, None, day=day, silent_days=silent_days, settings=config.churn, seed=config.seed
    ).served
    wanted = features.to_forecast(run, [day])
    if not len(wanted):
        raise TooLittleData("everyone had churned")
    rows, probability, earlier_probability = with_earlier_probability(wanted, served.predict(wanted))
    people = as_people(rows, probability, earlier_probability)
    forecasts = served.model.predict(rows) | risk_baselines(served.model, training, day, rows, config)
    forecasts["served"] = forecasts[served.name]

    outcomes = Silences.known_on(run.day, rows, silent_days)
    if not outcomes.matured.any():
        raise TooLittleData("an outage hid the outcomes")
    facts = pd.DataFrame({"forecast_day": day, "churned": outcomes.churned, "days_left": silent_days - outcomes.entry})
    draw, size = np.random.default_rng(config.seed).random(len(rows)), config.alerts.max_users
    parts = [
        facts.assign(model=name, probability=probability, on_top=np.lexsort((draw, -probability)).argsort() < size)
        for name, probability in forecasts.items()
    ]
    listed = rank(people, config.alerts, silent_days).index[:size]
    parts.append(facts.assign(model=THE_LIST, on_top=facts.index.isin(listed)))
    return pd.concat([part[outcomes.matured] for part in parts])


def scored(forecasts: pd.DataFrame) -> list[dict[str, object]]:
    """By model and forecast day, and by model alone."""
    groups = [*forecasts.groupby(["model", "forecast_day"]), *(((m, None), g) for m, g in forecasts.groupby("model"))]
    return [{"model": model, "forecast_day": day, **_figures(model, rows)} for (model, day), rows in groups]


def _figures(model: str, rows: pd.DataFrame) -> dict[str, object]:
    top = rows[rows["on_top"]]
    found = top[top["churned"]]
    figures = dict.fromkeys(Scores._fields)
    if model != THE_LIST:
        figures = score(rows["probability"].to_numpy(), rows["churned"].to_numpy())._asdict()
    return figures | {
        "list_size": len(top),
        "list_precision": len(found) / len(top) if len(top) else None,
        "warning_days": found["days_left"].mean() if len(found) else None,
    }
