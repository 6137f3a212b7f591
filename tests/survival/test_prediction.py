"""Curves against their definitions, worked out row by row, and against planted truths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pulsepath.survival import (
    ConditionalSurvivalForest,
    LTRCConditionalForest,
    LTRCRelativeRiskForest,
    kaplan_meier,
    survival_target,
)


def brute_force_hazards(forest, X, y, entry, new_X, trees=slice(None)):
    """New rows by curves by event times: one pooled curve, or for the relative risk forest one for each tree."""
    _, subjects, bags = forest.recall_bags(X)
    neighbours = ((forest.apply(new_X)[:, :, None] == forest.apply(X).T) & bags.hold(subjects))[:, trees]
    weights = neighbours / neighbours.sum(axis=2, keepdims=True)
    if not isinstance(forest, LTRCRelativeRiskForest):
        weights = weights.sum(axis=1, keepdims=True)
    times = forest.unique_times_
    at_risk = weights @ ((entry[:, None] < times) & (times <= y["time"][:, None]))
    return weights @ (y["event"][:, None] & (y["time"][:, None] == times)) / np.where(at_risk > 0, at_risk, 1)


def curves_of(hazards):
    return np.cumprod(1 - hazards, axis=-1).mean(axis=-2)


@pytest.fixture(params=[True, False], ids=["tied", "continuous"])
def fitted(request, Forest, simulate):
    X, y, entry = simulate(500, whole_days=request.param, delayed=Forest is not ConditionalSurvivalForest)
    return Forest(8, min_samples_leaf=10, n_jobs=2, random_state=0).fit(X, y, entry), X, y, entry


def test_curves_medians_and_risk(fitted, simulate):
    forest, new_X = fitted[0], simulate(30, seed=1)[0]
    times, hazards = forest.unique_times_, brute_force_hazards(*fitted, new_X)
    expected = curves_of(hazards)
    assert_allclose(forest.predict_survival(new_X, times), expected, atol=1e-10)
    assert_allclose(
        forest.predict_survival(new_X, [times[9], 0, times[3], times[9]])[:, [0, 2, 3]], expected[:, [9, 3, 9]]
    )
    assert_allclose(forest.predict_survival(new_X, [0, 1e9]), np.c_[np.ones(30), expected[:, -1]], atol=1e-10)
    assert_array_equal(forest.predict_median(new_X), np.where(expected <= 0.5 + 1e-12, times, np.inf).min(axis=1))
    before = np.c_[np.ones(30), expected[:, :-1]]
    cumulative = np.cumsum((before - expected) / np.where(before > 0, before, 1), axis=1)
    assert_allclose(forest.predict_cumulative_hazard_function(new_X, return_array=True), cumulative, atol=1e-8)
    assert_allclose(forest.predict(new_X), cumulative.sum(axis=1), atol=1e-6)


def test_conditioning_on_entry(fitted, simulate):
    forest, new_X, entry = fitted[0], simulate(30, seed=1)[0], np.arange(30)
    times = forest.unique_times_
    expected = curves_of(brute_force_hazards(*fitted, new_X) * (times > entry[:, None, None]))
    curves, medians = forest.predict_survival_and_median(new_X, times[:20], entry)
    assert_allclose(curves, expected[:, :20], atol=1e-10)
    assert_array_equal(medians, np.where(expected <= 0.5 + 1e-12, times, np.inf).min(axis=1))


def test_paths_in_any_row_order(fitted, simulate):
    forest, new_X = fitted[0], simulate(6, seed=1)[0]
    groups, entry = np.array(list("babcba")), np.array([12, 5, 0, 3, 4, 0])
    until, times = np.array([np.inf, np.inf, 4, np.inf, 12, 5]), forest.unique_times_
    pieces = brute_force_hazards(*fitted, new_X) * ((entry[:, None] < times) & (times <= until[:, None]))[:, None]
    expected = [curves_of(pieces[groups == subject].sum(axis=0)) for subject in "abc"]
    assert_allclose(forest.predict_path_survival(new_X, times, entry, groups), expected, atol=1e-10)


def test_a_path_that_never_changes_is_the_plain_curve(fitted, simulate):
    forest, new_X, times = fitted[0], simulate(1500, seed=1)[0], [3, 10, 40]
    entry, groups = np.tile([0, 2, 5, 9, 11, 17, 50], 1500), np.arange(1500).repeat(7)
    along = forest.predict_path_survival(new_X[groups], times, entry, groups)
    assert_allclose(along, forest.predict_survival(new_X, times), atol=1e-10)


def test_out_of_bag_curves(fitted):
    forest, X, y, entry = fitted
    _, subjects, bags = forest.recall_bags(X)
    in_bag, curves = bags.hold(subjects), forest.predict_oob_survival(X, forest.unique_times_)
    assert_array_equal(np.isnan(curves).all(axis=1), in_bag.all(axis=0))
    for row in np.flatnonzero(~in_bag.all(axis=0))[:10]:
        hazards = brute_force_hazards(forest, X, y, entry, X[[row]], ~in_bag[:, row])
        assert_allclose(curves[row], curves_of(hazards)[0], atol=1e-10)


def test_one_big_leaf_of_heavy_ties_is_kaplan_meier(Forest, simulate):
    _, y, entry = simulate(20_000, delayed=Forest is not ConditionalSurvivalForest)
    forest, curve = Forest(2, max_samples=1).fit(np.ones((20_000, 1)), y, entry), kaplan_meier(y, entry)
    assert curve.n_events.max() > 300
    assert_allclose(forest.predict_survival([[1]], curve.times)[0], curve.estimate, atol=1e-12)


def test_events_at_time_zero_count(Forest):
    forest = Forest(1, max_samples=1).fit(np.ones((4, 1)), survival_target([1, 1, 1, 0], [0, 0, 3, 5]))
    assert forest.predict_survival([[1]], [0, 3, 9]).tolist() == [[0.5, 0.25, 0.25]]
    assert forest.predict_median([[1]]) == 0


@pytest.mark.parametrize("Forest", [LTRCConditionalForest, LTRCRelativeRiskForest])
def test_the_true_curve_is_found_only_by_allowing_for_entry(Forest, simulate):
    X, y, entry = simulate(6000, delayed=True, n_features=3)
    new_X, times = simulate(200, seed=1, n_features=3)[0], np.array([5, 10, 20])
    truth = np.exp(-np.outer(np.exp(new_X[:, 0] - new_X[:, 1] / 2), times) / 20)
    forest = Forest(50, min_samples_leaf=50, random_state=0)
    assert np.abs(forest.fit(X, y, entry).predict_survival(new_X, times) - truth).mean() < 0.045
    assert np.abs(forest.fit(X, y).predict_survival(new_X, times) - truth).mean() > 0.1


def test_size_follows_rows_not_nodes_by_times(Forest, simulate):
    X, y, _ = simulate(20_000, whole_days=False)
    forest = Forest(5, random_state=0).fit(X, y)
    assert len(forest.unique_times_) > 10_000
    assert sum(array.nbytes for array in forest.trees_) < 5 * 20_000 * 6


@pytest.mark.parametrize("seed", range(25))
def test_small_awkward_data_with_any_settings_follows_the_definition(Forest, seed):
    rng = np.random.default_rng(seed)
    n_rows, n_features = rng.integers(1, 80), rng.integers(1, 5)
    X = rng.integers(0, rng.integers(1, 30, n_features), (n_rows, n_features)).astype(float)
    X[rng.random(X.shape) < rng.choice([0, 0.3, 1], n_features)] = np.nan
    entry = rng.integers(0, 6, n_rows) * (Forest is not ConditionalSurvivalForest)
    y = survival_target(np.r_[True, rng.random(n_rows - 1) < rng.random()], entry + rng.integers(1, 5, n_rows))
    min_leaf = rng.integers(1, 4)
    forest = Forest(
        4,
        min_samples_leaf=min_leaf,
        max_bins=rng.integers(2, 20),
        max_cuts=rng.choice([1, 3, 100]),
        categorical_features=np.flatnonzero(rng.random(n_features) < 0.5),
        random_state=seed,
    ).fit(X, y, entry)
    assert len(forest.trees_.leaves) == 4 or forest.trees_.leaves[:, 0].min() >= min_leaf
    new_X = np.r_[X, X[::-1] + 0.5, np.full((1, n_features), np.nan)]
    expected = curves_of(brute_force_hazards(forest, X, y, entry, new_X))
    loaded = Forest.from_bytes(forest.to_bytes())
    assert_allclose(loaded.predict_survival(new_X, forest.unique_times_), expected, atol=1e-10)
