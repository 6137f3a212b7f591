"""Checks of the outcomes, times and groups that callers pass. Messages give counts and positions, never values."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pulsepath.errors import PulsepathError


class SurvivalInputError(PulsepathError, ValueError):
    """Data or a setting that a survival estimator cannot use."""


class Intervals(NamedTuple):
    """Rows at risk on (entry, exit]. Without delayed entry, `entry` is -inf, so an event at time 0 counts."""

    entry: np.ndarray
    exit: np.ndarray
    event: np.ndarray


def survival_target(event: ArrayLike, time: ArrayLike) -> np.ndarray:
    """The structured `y` of scikit-survival, without the cost of importing it."""
    exits = as_times(time, "time")
    y = np.empty(len(exits), dtype=[("event", bool), ("time", float)])
    y["event"], y["time"] = _as_events(event, len(exits)), exits
    return y


def as_intervals(y: ArrayLike, entry: ArrayLike | None = None, n_rows: int | None = None) -> Intervals:
    y = np.asarray(y)
    fields = y.dtype.names or ()
    if len(fields) != 2:
        raise SurvivalInputError("y must be a structured array of (event, time), as survival_target(event, time) makes")
    exits = as_times(y[fields[1]], "y's time", n_rows)
    events = _as_events(y[fields[0]], len(exits))
    if not len(exits):
        raise SurvivalInputError("y has no rows")
    refuse_rows(exits < 0, "y's time is negative")
    entries = as_entries(entry, len(exits))
    refuse_rows(entries >= exits, "an interval (entry, time] needs entry < time, but entry is not earlier")
    return Intervals(entries, exits, events)


def as_training_intervals(y: ArrayLike, entry: ArrayLike | None, n_rows: int) -> Intervals:
    intervals = as_intervals(y, entry, n_rows)
    if not intervals.event.any():
        raise SurvivalInputError("y has no events: every row is censored, so there is nothing to learn")
    return intervals


def as_entries(entry: ArrayLike | None, n_rows: int) -> np.ndarray:
    if entry is None:
        return np.full(n_rows, -np.inf)
    entries = as_times(entry, "entry", n_rows)
    refuse_rows(entries < 0, "entry is negative")
    return entries


def as_times(times: ArrayLike, name: str = "times", n_rows: int | None = None) -> np.ndarray:
    given = np.atleast_1d(times)
    _check_shape(given, name, n_rows)
    if given.dtype.kind in "mM":
        raise SurvivalInputError(f"{name} must be plain numbers, such as days, not dates or durations")
    try:
        numbers = given.astype(float)
    except TypeError, ValueError:
        raise SurvivalInputError(f"{name} must be numbers") from None
    refuse_rows(~np.isfinite(numbers), f"{name} is missing or infinite")
    return numbers


def as_subjects(groups: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Each row's subject, numbered from 0 in the sorted order of the labels."""
    if groups is None:
        return np.arange(n_rows, dtype=np.uint32)
    labels = np.asarray(groups)
    _check_shape(labels, "groups", n_rows)
    try:
        refuse_rows(labels != labels, "groups is missing")
        return np.unique(labels, return_inverse=True)[1].astype(np.uint32)
    except TypeError:
        raise SurvivalInputError("groups must be all text or all numbers, with none missing") from None


def refuse_rows(wrong: np.ndarray, problem: str) -> None:
    if wrong.any():
        raise SurvivalInputError(f"{problem} in {wrong.sum()} of {len(wrong)} rows, first at position {wrong.argmax()}")


def _as_events(event: ArrayLike, n_rows: int) -> np.ndarray:
    flags = np.asarray(event)
    _check_shape(flags, "event", n_rows)
    refuse_rows(~np.isin(flags, (0, 1)), "the event flag (y's first field) is neither true nor false")
    return flags.astype(bool)


def _check_shape(array: np.ndarray, name: str, n_rows: int | None) -> None:
    if array.ndim != 1:
        raise SurvivalInputError(f"{name} must be one-dimensional, but has shape {array.shape}")
    if n_rows is not None and len(array) != n_rows:
        raise SurvivalInputError(f"{name} has {len(array)} rows where {n_rows} are expected")
