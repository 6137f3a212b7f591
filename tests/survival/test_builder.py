"""Splits against brute force, and against planted truths."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numba import njit
from scipy.special import xlogy
from scipy.stats import chi2

from pulsepath.survival import (
    ConditionalSurvivalForest,
    LTRCConditionalForest,
    LTRCRelativeRiskForest,
    logrank_scores,
    survival_target,
)
from pulsepath.survival.association import log_p_value
from pulsepath.survival.trees import FEATURE

WHOLE = {"n_estimators": 1, "max_features": None, "max_samples": 1}


def possible_splits(x, is_factor):
    missing, values = np.isnan(x), np.unique(x[~np.isnan(x)])
    if is_factor:
        lefts = [np.isin(x, levels) for size in range(len(values) + 1) for levels in combinations(values, size)]
    else:
        lefts = [x <= value for value in values]
    return lefts + [left | missing for left in lefts]


def log_p(x, is_factor, scores):
    """From the R² of a least-squares fit."""
    missing = np.isnan(x)
    regressors = x[:, None] == np.unique(x) if is_factor else np.nan_to_num(x)
    design = np.column_stack([np.ones(len(x)), missing, regressors])
    coefficients, _, rank, _ = np.linalg.lstsq(design, scores)
    return chi2.logsf((len(x) - 1) * (design @ coefficients).var() / scores.var(), rank - 1) if rank > 1 else 1


def brute_force_leaves(Forest, X, y, entry, factors, rows, min_leaf, depth):
    scores = logrank_scores(y[rows], entry[rows]) if Forest is LTRCConditionalForest else logrank_scores(y, entry)[rows]
    events = y["event"][rows]
    exposure = events - scores

    def gain(left):
        if Forest is LTRCRelativeRiskForest:
            return sum(xlogy(events[s].sum(), events[s].sum() / (exposure[s].sum() + 1e-99)) for s in (left, ~left))
        return (scores[left] - scores.mean()).sum() ** 2 / left.sum() / (~left).sum()

    options = {
        feature: [s for s in possible_splits(x, feature in factors) if min_leaf <= s.sum() <= len(s) - min_leaf]
        for feature, x in enumerate(X[rows].T)
    }
    features = [feature for feature, splits in options.items() if splits]
    if not depth or not features:
        return {frozenset(rows)}
    if Forest is not LTRCRelativeRiskForest:
        features = [min(features, key=lambda feature: log_p(X[rows, feature], feature in factors, scores))]
    left = max((split for feature in features for split in options[feature]), key=gain)
    return set().union(
        *(brute_force_leaves(Forest, X, y, entry, factors, rows[side], min_leaf, depth - 1) for side in (left, ~left))
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("factors", "min_leaf", "depth"), [([], 15, 5), ([1, 3], 1, 2)])
def test_whole_trees_equal_brute_force(Forest, simulate, seed, factors, min_leaf, depth):
    X, y, entry = simulate(300, seed, whole_days=seed % 2, delayed=Forest is not ConditionalSurvivalForest)
    X[:, factors] = X[:, factors].round().clip(-2, 2)
    X[:, 1:3][np.random.default_rng(seed).random((300, 2)) < 0.2] = np.nan
    tree = Forest(**WHOLE, min_samples_leaf=min_leaf, max_depth=depth, categorical_features=factors, random_state=0)
    leaves = tree.fit(X, y, entry).apply(X)[:, 0]
    ours = {frozenset(np.flatnonzero(leaves == leaf)) for leaf in set(leaves)}
    assert len(ours) >= 3
    assert ours == brute_force_leaves(Forest, X, y, entry, factors, np.arange(300), min_leaf, depth)


def root_shares(Forest, simulate, factors=None):
    rng, roots = np.random.default_rng(1), []
    for seed in range(600):
        _, y, entry = simulate(1000, seed, delayed=Forest is not ConditionalSurvivalForest)
        X = np.column_stack([rng.permutation(1000) % n_values for n_values in (2, 10, 1000)])
        stump = Forest(**WHOLE, max_depth=1, categorical_features=factors, random_state=seed).fit(X, y, entry)
        roots.append(stump.trees_.nodes[0, FEATURE])
    shares = np.bincount(roots, minlength=3) / len(roots)
    print(Forest.__name__, factors, shares.round(3))
    return shares


@pytest.mark.parametrize("factors", [None, [0, 1]])
@pytest.mark.parametrize("Forest", [ConditionalSurvivalForest, LTRCConditionalForest])
def test_noise_is_chosen_equally_whatever_its_number_of_values(Forest, simulate, factors):
    assert root_shares(Forest, simulate, factors) == pytest.approx(1 / 3, abs=0.06)


def test_an_exhaustive_search_does_favour_many_values(simulate):
    assert root_shares(LTRCRelativeRiskForest, simulate)[2] > 0.6


def test_p_values_hold_far_into_the_tail():
    compiled = njit(lambda statistic, freedom: log_p_value(statistic, freedom))
    for freedom in 1, 2, 3, 10, 255, 4000:
        for statistic in 0.0, 0.01, 3.0, 250.0, 1250.0:
            assert compiled(statistic, freedom) == pytest.approx(chi2.logsf(statistic, freedom), abs=1e-7)
        assert -np.inf < compiled(2e6, freedom) < compiled(1e6, freedom) < -4e5


def test_being_missing_can_be_the_signal(Forest):
    rng = np.random.default_rng(0)
    X, frail = rng.normal(size=(600, 3)), rng.random(600) < 0.3
    X[frail, 2] = np.nan
    y = survival_target(np.ones(600), rng.exponential(np.where(frail, 1, 10)))
    leaves = Forest(**WHOLE, max_depth=1).fit(X, y).apply(X)[:, 0]
    assert np.mean((leaves == leaves[frail][0]) == frail) > 0.97


@pytest.mark.parametrize("common_is_low", [True, False])
def test_unseen_levels_and_missing_values_follow_the_larger_child(Forest, common_is_low):
    common = np.arange(200) < 150
    y = survival_target(np.ones(200), np.where(common == common_is_low, 1, 9))
    for seen, unseen in (np.where(common, "a", "b"), ["a", "new", None]), (common * 1.0, [1, np.nan]):
        stump = Forest(**WHOLE).fit(pd.DataFrame({"x": seen}), y)
        assert len(stump.trees_.leaves) == 2
        assert len(np.unique(stump.apply(pd.DataFrame({"x": unseen})))) == 1


def test_a_factor_of_many_levels_is_split_as_a_set(Forest):
    rng = np.random.default_rng(0)
    level = np.arange(4000) % 400
    y = survival_target(np.ones(4000), rng.random(4000) + 5 * (level % 2))
    stump = Forest(**WHOLE, max_depth=1, max_bins=400, categorical_features=[0]).fit(level[:, None], y)
    assert (stump.apply(level[:, None])[:, 0] == 1 - level % 2).all()


def test_trees_draw_whole_subjects(Forest, simulate):
    X, y, _ = simulate(1000)
    groups = np.array([f"user {row % 250}" for row in range(1000)])
    forest = Forest(200, min_samples_leaf=1000, random_state=0).fit(X, y, groups=groups)
    _, subjects, bags = forest.recall_bags(X, groups)
    in_bag = bags.hold(subjects).reshape(200, 4, 250)
    assert (in_bag == in_bag[:, :1]).all()
    assert (in_bag[:, 0].sum(axis=1) == 158).all()
    assert in_bag.mean(axis=(0, 1)) == pytest.approx(0.632, abs=0.14)
    assert (forest.trees_.leaves[:, 0] == 4 * 158).all()
