"""Factors with many levels, such as the last screen seen, as one number each: how much more often the level churns."""

import numpy as np
import pandas as pd

_FOLDS = 5
_PRIOR_USERS = 20  # a level's effect is halved at this many users


def learn_effects(levels: pd.Series, surprise: np.ndarray, users: np.ndarray) -> tuple[pd.Series, np.ndarray]:
    """Each level's effect, and each row's as learned from other users, so that no model can read an outcome off it.

    `surprise` is the outcome less its expectation, and NaN where the outcome is not known.
    """
    codes, names = pd.factorize(levels.fillna(""))
    known = ~np.isnan(surprise)
    # A user's rows at one level share a single vote.
    _, pair, n_rows = np.unique((users * len(names) + codes)[known], return_inverse=True, return_counts=True)
    votes, cells = 1 / n_rows[pair], codes * _FOLDS + users % _FOLDS
    totals, counts = (
        np.bincount(cells[known], weights, len(names) * _FOLDS).reshape(-1, _FOLDS)
        for weights in (votes * surprise[known], votes)
    )
    all_totals, all_counts = totals.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True)
    from_others = (all_totals - totals) / (all_counts - counts + _PRIOR_USERS)
    effects = pd.Series((all_totals / (all_counts + _PRIOR_USERS)).ravel(), names)
    return effects, from_others.ravel()[cells]


def apply_effects(effects: pd.Series, levels: pd.Series) -> np.ndarray:
    return effects.reindex(levels.astype("str").fillna(""), fill_value=0).to_numpy()
