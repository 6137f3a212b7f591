"""Whether the current screen is enough to predict the next: chains of order 0, 1 and 2, cross-validated."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pulsepath.navigation.sequences import Sessions, Walks, as_lists, commonest_screens

N_FOLDS = 5
STRENGTHS = 4.0 ** np.arange(-1, 8)


@dataclass(frozen=True)
class OrderScore:
    chain_order: int
    bits_per_step: float
    """Mean surprise at a held-out step. Lower is better."""
    gain: float | None
    """The share of the next lower order's surprise that this order removes."""
    n_steps: int


def compare_orders(
    sessions: Sessions, groups: ArrayLike | None = None, *, collapse_repeats: bool = False, max_screens: int = 200
) -> list[OrderScore]:
    """Scores each step by chains fitted without its fold. Sessions of one group, such as a user, share a fold.

    Each order is shrunk towards the one below it, so a higher order is not punished for contexts it has rarely seen.
    """
    lists = as_lists(sessions)
    walks = Walks.of(lists, commonest_screens(lists, np.ones(len(lists)), max_screens), collapse_repeats)
    members = np.arange(len(lists)) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    if len(members) != len(lists) or not members.any():
        raise ValueError("Expected a group for each session, and at least two groups.")
    folds = walks.per_step(members % N_FOLDS)
    before = np.where(walks.sources == 0, 0, np.roll(walks.sources, 1)).astype(np.int64)
    contexts = [np.zeros_like(before), walks.sources.astype(np.int64), before * walks.n_states + walks.sources]

    # Row f holds each step's probability under the model that never saw fold f.
    probabilities = np.full((N_FOLDS, len(folds)), 1 / (walks.n_states - 1))
    scores: list[OrderScore] = []
    for order, context in enumerate(contexts):
        seen = _counts_of_others(context, folds)
        followed = _counts_of_others(context * walks.n_states + walks.targets, folds)
        for fold in range(N_FOLDS):
            probabilities[fold] = _shrink(followed[fold], seen[fold], probabilities[fold], folds != fold)
        bits = float(-np.log2(probabilities[folds, np.arange(len(folds))]).mean())
        scores.append(OrderScore(order, bits, 1 - bits / scores[-1].bits_per_step if scores else None, len(folds)))
    return scores


def _counts_of_others(keys: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Folds by steps: how often a step's key occurs outside the fold, the step itself left out."""
    distinct, codes = np.unique(keys, return_inverse=True)
    inside = np.bincount(folds * len(distinct) + codes, minlength=N_FOLDS * len(distinct)).reshape(N_FOLDS, -1)
    return (inside.sum(axis=0) - inside)[:, codes] - (folds != np.arange(N_FOLDS)[:, None])


def _shrink(followed: np.ndarray, seen: np.ndarray, lower: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Mixes in the lower order at the strength with the best leave-one-out likelihood on the training steps."""
    candidates = ((followed + strength * lower) / (seen + strength) for strength in STRENGTHS)
    return max(candidates, key=lambda probabilities: np.log(probabilities[training]).sum())
