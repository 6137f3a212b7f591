import numpy as np
import pytest
from numpy.testing import assert_allclose

from pulsepath.survival import (
    ConditionalSurvivalForest,
    LTRCConditionalForest,
    SurvivalInputError,
    brier_score,
    logrank_scores,
    oob_error,
    permutation_importance,
    survival_target,
    tune_max_features,
)


def test_the_error_is_that_on_new_subjects_even_when_rows_repeat(Forest, simulate):
    (X, y, _), (new_X, new_y, _) = simulate(1500), simulate(4000, seed=1)
    groups = np.arange(1500).repeat(4)
    forest, times = Forest(60, min_samples_leaf=8, random_state=0), np.linspace(1, 38, 25)
    leaky = oob_error(forest.fit(X[groups], y[groups]), X[groups], y[groups])
    honest = oob_error(forest.fit(X[groups], y[groups], groups=groups), X[groups], y[groups], groups=groups)
    assert honest == pytest.approx(brier_score(new_y, forest.predict_survival(new_X, times), times).mean(), abs=0.012)
    assert leaky < honest - 0.03


@pytest.mark.parametrize("overlapping", [False, True])
def test_a_row_is_judged_on_the_end_of_its_episode(simulate, overlapping):
    X, y, _ = simulate(400)
    cut = np.flatnonzero(y["time"] > 5)
    groups, entry = np.r_[np.arange(400), cut], np.r_[np.zeros(400), np.full(len(cut), 5)]
    rows = y[groups]
    rows[cut] = (False, 5)
    if overlapping:
        groups, entry, rows = np.r_[groups, cut], np.r_[entry, np.full(len(cut), 5.5)], np.r_[rows, y[cut]]
    forest = LTRCConditionalForest(40, random_state=0).fit(X[groups], rows, entry, groups)
    times = np.linspace(1, np.quantile(rows["time"][rows["event"]], 0.95), 25)
    survival = forest.predict_oob_survival(X[groups], times, entry, groups)
    expected = brier_score(rows if overlapping else y[groups], survival, times, entry).mean()
    assert oob_error(forest, X[groups], rows, entry, groups) == pytest.approx(expected)


def test_importance_finds_the_planted_order(Forest, simulate):
    X, y, entry = simulate(3000, delayed=Forest is not ConditionalSurvivalForest)
    forest = Forest(30, n_jobs=2, random_state=0).fit(X, y, entry)
    strong, weak, *noise = permutation_importance(forest, X, y, entry)
    assert strong > 2 * weak > 20 * np.abs(noise).max()
    assert np.argsort(-forest.feature_importances_)[:2].tolist() == [0, 1]


def test_importance_equals_shuffling_whole_columns(Forest, simulate):
    X, y, _ = simulate(400)
    X[:, 1] = X[:, 1].round()
    forest = Forest(3, min_samples_leaf=5, categorical_features=[1], random_state=0).fit(X, y)
    _, subjects, bags = forest.recall_bags(X)
    events, exposure, expected = y["event"], y["event"] - logrank_scores(y), np.zeros(5)
    for tree, in_bag in enumerate(bags.hold(subjects)):
        leaves, out = forest.apply(X)[:, tree], np.flatnonzero(~in_bag)
        risks = (np.bincount(leaves, events * in_bag) + 1) / (np.bincount(leaves, exposure * in_bag) + 1)
        donors = np.random.default_rng(bags.seeds[tree]).permutation(out)
        for feature in range(5):
            shuffled = np.where(np.arange(5) == feature, X[donors], X[out])
            before, after = risks[leaves[out]], risks[forest.apply(shuffled)[:, tree]]
            expected[feature] += (
                2 * np.mean(exposure[out] * (after - before) - events[out] * np.log(after / before)) / 3
            )
    assert_allclose(permutation_importance(forest, X, y), expected, atol=1e-12)


def test_tuning_draws_many_features_when_few_matter(simulate):
    X, y, _ = simulate(800, n_features=24)
    best, errors = tune_max_features(ConditionalSurvivalForest(40, random_state=0), X, y)
    assert list(errors) == [1, 2, 4, 8, 16, 24]
    assert best.max_features >= 8
    assert oob_error(best, X, y) == min(errors.values()) < errors[1] - 0.02


@pytest.mark.parametrize("judge", [oob_error, permutation_importance])
def test_other_rows_or_full_bags_are_refused(simulate, judge):
    X, y, _ = simulate(100)
    forest = ConditionalSurvivalForest(3).fit(X, y)
    with pytest.raises(SurvivalInputError, match="that were fitted"):
        judge(forest, X[::-1], y[::-1])
    with pytest.raises(SurvivalInputError, match="that were fitted"):
        judge(forest, X, y, groups=np.arange(100) // 2)
    with pytest.raises(SurvivalInputError, match="no events"):
        judge(forest, X, survival_target(np.zeros(100), y["time"]))
    with pytest.raises(SurvivalInputError, match="no subject is out of bag"):
        judge(forest.set_params(max_samples=1).fit(X, y), X, y)
