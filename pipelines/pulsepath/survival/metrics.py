"""Scores of survival forecasts that allow for censoring and delayed entry."""

import numpy as np
from numpy.typing import ArrayLike

from pulsepath.survival.kernels import kernel
from pulsepath.survival.nonparametric import rank_among
from pulsepath.survival.outcomes import Intervals, SurvivalInputError, as_intervals, as_times, refuse_rows


def brier_score(y: ArrayLike, survival: ArrayLike, times: ArrayLike, entry: ArrayLike | None = None) -> np.ndarray:
    """The mean squared error at each time, over the rows that entered before it; NaN where there are none.

    `survival` is rows by times, each conditional on its entry. Rows whose outcome at t is known are weighted by the
    inverse chance of staying uncensored from their entry until it became known. A row censored at t has outlived t.
    """
    rows, times = as_intervals(y, entry), as_times(times)
    forecasts = np.asarray(survival, dtype=float)
    if forecasts.shape != (len(rows.exit), len(times)):
        raise SurvivalInputError(f"survival must be rows by times, {len(rows.exit), len(times)}, not {forecasts.shape}")
    refuse_rows(~(abs(forecasts - 0.5) <= 0.5 + 1e-6).all(axis=1), "survival is missing or outside [0, 1]")
    censoring_times, log_uncensored = _censoring_curve(rows)
    at_entry = log_uncensored[rank_among(censoring_times, rows.entry)]
    before_exit = log_uncensored[np.searchsorted(censoring_times, rows.exit)]
    scores = np.full(len(times), np.nan)
    for column, (time, before_time) in enumerate(
        zip(times, log_uncensored[np.searchsorted(censoring_times, times)], strict=True)
    ):
        entered = rows.entry < time
        ended = rows.event & (rows.exit <= time)
        known = np.flatnonzero(entered & (ended | (rows.exit >= time)))
        if len(known):
            weights = np.exp(at_entry[known] - np.maximum(before_exit[known], before_time))
            scores[column] = weights @ (forecasts[known, column] - ~ended[known]) ** 2 / entered.sum()
    return scores


def integrated_brier_score(
    y: ArrayLike, survival: ArrayLike, times: ArrayLike, entry: ArrayLike | None = None
) -> float:
    """The Brier score averaged over `times` by the trapezoid rule, leaving out times at which it is undefined."""
    times = as_times(times)
    if (np.diff(times) <= 0).any():
        raise SurvivalInputError("times must increase")
    scores = brier_score(y, survival, times, entry)
    times, scores = times[~np.isnan(scores)], scores[~np.isnan(scores)]
    if len(times) < 2:
        raise SurvivalInputError("the integrated Brier score needs two or more times at which some outcome is known")
    return float(np.trapezoid(scores, times) / (times[-1] - times[0]))


def concordance(y: ArrayLike, risk: ArrayLike, entry: ArrayLike | None = None) -> float:
    """Harrell's C: how often a row with an event has a higher risk than a row that is at risk then and outlives it."""
    rows = as_intervals(y, entry)
    levels, ranks = np.unique(as_times(risk, "risk", len(rows.exit)), return_inverse=True)
    # At one time, events leave first, then they are compared with those who remain, then others leave and enter.
    everyone, events = np.arange(len(ranks)), np.flatnonzero(rows.event)
    who = np.r_[events, events, np.flatnonzero(~rows.event), everyone]
    when = np.r_[rows.exit[who[: -len(ranks)]], rows.entry]
    moves = np.repeat([-1, 0, -1, 1], [len(events), len(events), len(ranks) - len(events), len(ranks)])
    order = np.argsort(when, kind="stable")
    agreeing, n_pairs = _count_pairs(ranks[who[order]], moves[order], np.zeros(len(levels) + 1, np.int64))
    if not n_pairs:
        raise SurvivalInputError("concordance needs an event that another row at risk outlives")
    return agreeing / n_pairs


def _censoring_curve(rows: Intervals) -> tuple[np.ndarray, np.ndarray]:
    """Censoring times, and the log Kaplan-Meier chance of being uncensored before the first and after each.

    Events come before censorings at the same time. A time that censors everyone left is skipped: no row spans it,
    so no weight needs it, and later entrants keep theirs.
    """
    times, n_censored = np.unique(rows.exit[~rows.event], return_counts=True)
    n_staying = np.searchsorted(np.sort(rows.entry), times) - rank_among(np.sort(rows.exit), times)
    staying = np.where(n_staying > 0, n_staying / (n_staying + n_censored), 1)
    return times, np.r_[0, np.cumsum(np.log(staying))]


@kernel
def _count_pairs(ranks: np.ndarray, moves: np.ndarray, fenwick: np.ndarray) -> tuple[float, int]:
    """Sweeps through time with the risk set's ranks in a Fenwick tree. A move of 0 compares; ties count a half."""
    twice_agreeing = n_pairs = n_at_risk = 0
    for index in range(len(ranks)):
        if moves[index]:
            n_at_risk += moves[index]
            node = ranks[index] + 1
            while node < len(fenwick):
                fenwick[node] += moves[index]
                node += node & -node
        else:
            n_pairs += n_at_risk
            for bound in range(ranks[index], ranks[index] + 2):
                node = bound
                while node:
                    twice_agreeing += fenwick[node]
                    node &= node - 1
    return twice_agreeing / 2, n_pairs
