"""Which risk model is served. Every comparison is on days that none of the compared fits has seen.

A served model has learned from every day up to its own, so it cannot be tried on any of them. Its *twin* stands in:
the same model, fitted only to what was known before the trial began.

One more day hardly moves a trial, so one is held a week. On the other nights its winner is fitted again.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import numpy as np

from pulsepath.churn.risk_model import BLEND, FORESTS, RiskModel, earlier_than
from pulsepath.churn.scores import Scores, rate_by_level, score, standard_error
from pulsepath.churn.silences import Silences, silent_so_far
from pulsepath.churn.user_days import TooLittleData, UserDays
from pulsepath.config.churn import ChurnSettings

TRIAL_DAYS = 28
INCUMBENT = "incumbent"


@dataclass(frozen=True)
class Served:
    name: str
    trained_on: date
    model: RiskModel
    twin: RiskModel | None
    """None where the history was too short for a trial."""

    def predict(self, rows: UserDays) -> np.ndarray:
        return self.model.predict(rows)[self.name]


@dataclass(frozen=True)
class Decision:
    served: Served
    why: str
    scores: dict[str, Scores] = field(default_factory=dict)
    """The trial's, by model."""


def trial_period(day: date, silent_days: int) -> tuple[date, date]:
    """The latest forecast days whose outcomes are all known on `day`."""
    last = day - timedelta(days=silent_days)
    return last - timedelta(days=TRIAL_DAYS - 1), last


def trial_stands(incumbent: Served, day: date, silent_days: int, settings: ChurnSettings, changed_from: date) -> bool:
    """Whether the incumbent won a trial this week, on logins that have not changed since."""
    return (
        incumbent.twin is not None
        and _may_stay(incumbent, day, silent_days, settings)
        and incumbent.trained_on.isocalendar()[:2] == day.isocalendar()[:2]
        and changed_from > trial_period(day, silent_days)[1]
    )


def refit(incumbent: Served, training: UserDays, day: date, settings: ChurnSettings, seed: int) -> Decision:
    model = RiskModel.fit(training, day, incumbent.model.silent_days, settings, seed)
    return Decision(replace(incumbent, trained_on=day, model=model), "it won this week's trial")


def decide(
    training: UserDays,
    trial: UserDays,
    incumbent: Served | None,
    *,
    day: date,
    silent_days: int,
    settings: ChurnSettings,
    seed: int,
) -> Decision:
    """`trial` holds user-days of `trial_period`. Raises TooLittleData where no model can be served."""
    if incumbent and not _may_stay(incumbent, day, silent_days, settings):
        incumbent = None
    start, twin = trial_period(day, silent_days)[0], None
    if trial.n_users() >= settings.min_churners:
        with suppress(TooLittleData):
            twin = RiskModel.fit(training, start, silent_days, settings, seed)
    if twin is None:
        model = RiskModel.fit(training, day, silent_days, settings, seed)
        return Decision(Served(BLEND, day, model, None), "there is too little history yet for a forward trial")

    churned = Silences.known_on(day, trial, silent_days).churned
    forecasts = twin.predict(trial) | {"recency": past_rate(silent_so_far, training, start, silent_days, trial)}
    if incumbent and incumbent.twin:
        forecasts[INCUMBENT] = incumbent.twin.predict(trial)[incumbent.name]
    scores = {name: score(forecast, churned) for name, forecast in forecasts.items()}
    best = _best(forecasts, churned, trial.users)
    why = f"forward Brier score {scores[best].brier:.4f}, against {scores['recency'].brier:.4f} by recency alone"
    if incumbent and INCUMBENT in scores and scores[INCUMBENT].brier < scores[best].brier:
        why = f"forward Brier score {scores[INCUMBENT].brier:.4f}, against {scores[best].brier:.4f} for tonight's"
        return Decision(incumbent, why, scores)
    model = RiskModel.fit(training, day, silent_days, settings, seed)
    return Decision(Served(best, day, model, twin), why, scores)


def past_rate(
    level: Callable[[UserDays], np.ndarray], training: UserDays, day: date, silent_days: int, rows: UserDays
) -> np.ndarray:
    """A forecast by one fact alone: the churn rate, as known on `day`, among user-days at the same level of it."""
    training = earlier_than(day, training)
    past = Silences.known_on(day, training, silent_days)
    weights = 1 / training.about["chance_drawn"].to_numpy()[past.matured]
    return rate_by_level(level(training)[past.matured], past.churned[past.matured], level(rows), weights)


def _may_stay(incumbent: Served, day: date, silent_days: int, settings: ChurnSettings) -> bool:
    age = (day - incumbent.trained_on).days
    return incumbent.model.silent_days == silent_days and 0 < age <= settings.max_model_age_days


def _best(forecasts: dict[str, np.ndarray], churned: np.ndarray, users: np.ndarray) -> str:
    """The blend, unless a forest alone beats it by more than chance explains."""
    margins = {BLEND: 0.0}
    for name in FORESTS:
        gain = (forecasts[BLEND] - churned) ** 2 - (forecasts[name] - churned) ** 2
        margins[name] = gain.mean() - 2 * standard_error(gain, users)
    return max(margins, key=margins.__getitem__)
