import numpy as np
import pytest
from numpy.testing import assert_allclose
from sksurv import metrics

from pulsepath.survival import (
    SurvivalInputError,
    brier_score,
    concordance,
    integrated_brier_score,
    kaplan_meier,
    survival_target,
)


def test_brier_scores_equal_scikit_survival_without_entry_or_ties(simulate):
    _, y, _ = simulate(400, whole_days=False)
    times, survival = [2, 10, 30], np.random.default_rng(0).random((400, 3))
    assert_allclose(brier_score(y, survival, times), metrics.brier_score(y, y, survival, times)[1])
    expected = metrics.integrated_brier_score(y, y, survival, times)
    assert integrated_brier_score(y, survival, times) == pytest.approx(expected)


def test_weights_recover_the_uncensored_score_under_delayed_entry_and_ties():
    rng = np.random.default_rng(0)
    entry, rate = rng.integers(0, 6, 200_000), rng.choice([0.1, 0.4], 200_000)
    death, censoring = entry + rng.geometric(rate), (entry + rng.geometric(0.15, 200_000)).clip(max=9)
    times = np.array([2, 5, 9])
    survival = (1 - rate[:, None]) ** (times - entry[:, None]).clip(min=0)
    uncensored = [((survival[:, index] - (death > t)) ** 2)[entry < t].mean() for index, t in enumerate(times)]
    y = survival_target(death <= censoring, np.minimum(death, censoring))
    assert_allclose(brier_score(y, survival, times, entry), uncensored, atol=0.002)
    assert np.abs(brier_score(y, survival, times) - uncensored).max() > 0.05


def test_times_before_anyone_has_entered_are_left_out():
    y, entry, survival = survival_target([1, 1], [6, 9]), [5, 5], np.full((2, 3), 0.5)
    assert_allclose(brier_score(y, survival, [1, 6, 8], entry), [np.nan, 0.25, 0.25])
    assert integrated_brier_score(y, survival, [1, 6, 8], entry) == 0.25


@pytest.mark.parametrize("seed", range(4))
def test_concordance_counts_the_pairs_at_risk(simulate, seed):
    X, y, entry = simulate(200, seed, delayed=True)
    risk, event, time = X[:, 0], y["event"], y["time"]
    assert concordance(y, risk) == pytest.approx(metrics.concordance_index_censored(event, time, risk)[0])
    outlives = (time > time[:, None]) | ((time == time[:, None]) & ~event)
    pairs = event[:, None] & outlives & (entry < time[:, None])
    assert concordance(y, risk, entry) == pytest.approx((np.sign(risk[:, None] - risk)[pairs].mean() + 1) / 2)


def test_kaplan_meier_at_its_edges():
    assert np.ravel(kaplan_meier(survival_target([0, 0], [1, 2])).at([5])).tolist() == [1, 1, 1]
    assert np.ravel(kaplan_meier(survival_target([1, 1], [1, 2])).at([5])).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("survival", "times", "message"),
    [
        (np.ones((2, 3)), [1, 2], "rows by times"),
        (np.full((2, 2), 1.5), [1, 2], "outside"),
        (np.ones((2, 2)), [2, 1], "increase"),
        (np.ones((2, 1)), [1], "two or more"),
    ],
)
def test_bad_forecasts_are_named(survival, times, message):
    with pytest.raises(SurvivalInputError, match=message):
        integrated_brier_score(survival_target([1, 1], [1, 2]), survival, times)
