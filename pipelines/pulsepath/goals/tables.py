"""The network's conditional probability tables."""

from typing import NamedTuple

import numpy as np

BY_PROFILE = ("outcome", "growth", "confidence", "quitting")
"""The tables whose first axis is the profile. The report is not one, so self-efficacy means the same in all."""


class Tables(NamedTuple):
    """Each table's last axis is the child variable. The same shapes hold EM's expected counts."""

    first_capacity: np.ndarray  # goal in the history's first week, capacity
    first_self_efficacy: np.ndarray  # self-efficacy
    external: np.ndarray  # external factor
    outcome: np.ndarray  # profile, has a goal, external factor, headroom, self-efficacy, outcome
    growth: np.ndarray  # profile, effort, capacity move
    confidence: np.ndarray  # profile, has a goal, external factor, outcome, self-efficacy, next self-efficacy
    quitting: np.ndarray  # profile, has a goal, external factor, outcome, next self-efficacy, quits
    report: np.ndarray  # next self-efficacy, answer
    outcome_after_quitting: np.ndarray  # outcome


def normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=-1, keepdims=True)
