"""The four-rule table, and the guard rails that bind every policy. Goals are in steps."""

import numpy as np

from pulsepath.goals.states import GOALS, TARGET


def within_range(previous: np.ndarray) -> np.ndarray:
    """The smallest goal if there was none (NaN), and the nearer end if an app showed one out of range."""
    return np.nan_to_num(previous, nan=1).clip(1, TARGET)


def allowed_goals(
    previous: np.ndarray, may_rise: np.ndarray, may_fall: np.ndarray, must_fall: np.ndarray
) -> np.ndarray:
    """For each of the five goals, on a new last axis: whether the guard rails let it follow `previous`."""
    start = within_range(previous)
    lowest = np.where(may_fall, start - 1, np.floor(start))
    highest = np.where(must_fall, np.maximum(np.ceil(start) - 1, 1), start + (may_rise & (previous >= 1)))
    return (lowest[..., None] <= GOALS) & (highest[..., None] >= GOALS)


def no_higher_than(options: np.ndarray, highest: np.ndarray) -> np.ndarray:
    """Leaves out the goals above `highest`. Where that leaves none, it is the only one."""
    left = options & (highest[:, None] >= GOALS)
    return np.where(left.any(axis=1, keepdims=True), left, highest[:, None] == GOALS)


def rule_goal(previous: np.ndarray, up: np.ndarray, down: np.ndarray) -> np.ndarray:
    """A step up, a step down or the same. From between two goals, up is the higher and anything else the lower."""
    start = within_range(previous)
    return np.where(down, np.ceil(start) - 1, np.floor(start) + (up & (previous >= 1))).clip(1, TARGET).astype(int)
