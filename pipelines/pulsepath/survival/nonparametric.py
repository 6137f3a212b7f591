"""Kaplan-Meier and Nelson-Aalen curves and log-rank scores, all allowing for delayed entry."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pulsepath.survival.outcomes import Intervals, SurvivalInputError, as_intervals, as_times


class RiskSets(NamedTuple):
    """Rows placed among the distinct event times: a row is at risk at `times[entry_rank:exit_rank]`."""

    times: np.ndarray
    n_at_risk: np.ndarray
    n_events: np.ndarray
    entry_rank: np.ndarray
    exit_rank: np.ndarray
    event: np.ndarray

    @classmethod
    def of(cls, intervals: Intervals) -> RiskSets:
        times, n_events = np.unique(intervals.exit[intervals.event], return_counts=True)
        entry_rank, exit_rank = rank_among(times, intervals.entry), rank_among(times, intervals.exit)
        change = np.bincount(entry_rank, minlength=len(times) + 1) - np.bincount(exit_rank, minlength=len(times) + 1)
        return cls(times, np.cumsum(change)[:-1], n_events, entry_rank, exit_rank, intervals.event)

    def exposure(self) -> np.ndarray:
        """Each row's share of the Nelson-Aalen hazard, Λ(exit) − Λ(entry)."""
        hazard = np.r_[0, np.cumsum(self.n_events / self.n_at_risk)]
        return hazard[self.exit_rank] - hazard[self.entry_rank]


def rank_among(event_times: np.ndarray, times: np.ndarray) -> np.ndarray:
    """How many event times are at or before each of `times`."""
    return np.searchsorted(event_times, times, side="right")


@dataclass(frozen=True)
class Curve:
    """A right-continuous step function with pointwise limits, given at each event time and `start` before them."""

    times: np.ndarray
    n_at_risk: np.ndarray
    n_events: np.ndarray
    estimate: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    start: float

    def at(self, times: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The estimate and its lower and upper limits at any times."""
        ranks = rank_among(self.times, as_times(times))
        estimate, lower, upper = (np.r_[self.start, steps][ranks] for steps in (self.estimate, self.lower, self.upper))
        return estimate, lower, upper


def kaplan_meier(
    y: ArrayLike,
    entry: ArrayLike | None = None,
    *,
    level: float = 0.95,
    scale: Literal["log-log", "log", "plain"] = "log-log",
) -> Curve:
    """Survival, with limits from Greenwood's variance on the given scale. Where it reaches 0, so do both limits."""
    sets = RiskSets.of(as_intervals(y, entry))
    survival = np.cumprod(1 - sets.n_events / sets.n_at_risk)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_variance = np.cumsum(sets.n_events / sets.n_at_risk / (sets.n_at_risk - sets.n_events))
        margins = _margins(log_variance, level)
        if scale == "log-log":
            limits = survival ** np.exp(margins / np.log(survival))
        elif scale == "log":
            limits = survival * np.exp(margins)
        elif scale == "plain":
            limits = survival * (1 + margins)
        else:
            raise SurvivalInputError("scale must be 'log-log', 'log' or 'plain'")
    lower, upper = np.where(survival > 0, limits.clip(0, 1), 0)
    return Curve(sets.times, sets.n_at_risk, sets.n_events, survival, lower, upper, start=1.0)


def nelson_aalen(y: ArrayLike, entry: ArrayLike | None = None, *, level: float = 0.95) -> Curve:
    """The cumulative hazard, with limits on the log scale."""
    sets = RiskSets.of(as_intervals(y, entry))
    hazard = np.cumsum(sets.n_events / sets.n_at_risk)
    lower, upper = hazard * np.exp(_margins(np.cumsum(sets.n_events / sets.n_at_risk**2), level) / hazard)
    return Curve(sets.times, sets.n_at_risk, sets.n_events, hazard, lower, upper, start=0.0)


def logrank_scores(y: ArrayLike, entry: ArrayLike | None = None) -> np.ndarray:
    """Each row's observed less expected events, δ − (Λ(exit) − Λ(entry))."""
    sets = RiskSets.of(as_intervals(y, entry))
    return sets.event - sets.exposure()


def _margins(variance: np.ndarray, level: float) -> np.ndarray:
    if not 0 < level < 1:
        raise SurvivalInputError("level must be between 0 and 1")
    return np.outer([-1, 1], NormalDist().inv_cdf((1 + level) / 2) * np.sqrt(variance))
