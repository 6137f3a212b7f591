import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

from pulsepath.comparisons import compare, split_p_value
from pulsepath.comparisons.randomised import sequence_multiplier
from pulsepath.comparisons.swings import against_usual
from tests.comparisons.simulations import false_verdicts, nightly_looks


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_fixed_sample_interval_is_welchs(rng):
    treated = rng.random(200) < 0.3
    outcome = rng.lognormal(size=200) * (1 + treated)
    found, welch = compare(outcome, treated), stats.ttest_ind(outcome[treated], outcome[~treated], equal_var=False)
    assert (found.fixed_lower, found.fixed_upper, found.p_value) == pytest.approx(
        (*welch.confidence_interval(), welch.pvalue)
    )


@pytest.mark.parametrize("n", [100, 5000, 300_000])
def test_the_sequence_ends_where_the_mixed_likelihood_ratio_is_twenty(n):
    total, spread = sequence_multiplier(n, 5000, 0.05) * n**0.5, (7.936 / 5000) ** 0.5
    ratio, _ = quad(lambda m: np.exp(m * total - n * m**2 / 2) * stats.norm.pdf(m, 0, spread), -8 / n**0.5, 12 / n**0.5)
    assert ratio == pytest.approx(20, rel=0.01)


def test_a_a_tests_of_a_heavy_tailed_metric_with_an_uneven_split_rarely_give_a_verdict():
    sequential, fixed = false_verdicts("log-normal, sigma 2", per_night=6, share=0.2)
    assert sequential <= 0.05 < fixed


def test_a_planted_effect_is_covered_on_every_night_and_found(rng):
    treated = rng.random((400, 1200)) < 0.5
    looks = list(nightly_looks(rng.exponential(size=treated.shape) + 0.3 * treated, treated, nights=12))
    assert np.mean(np.all([(look.lower <= 0.3) & (look.upper >= 0.3) for look in looks], axis=0)) >= 0.95
    assert np.mean((looks[-1].fixed_lower <= 0.3) & (looks[-1].fixed_upper >= 0.3)) == pytest.approx(0.95, abs=0.025)
    assert np.mean(looks[-1].verdict == "better") > 0.9


def test_the_past_narrows_the_interval_as_much_as_it_predicts(rng):
    treated, before = rng.random(4000) < 0.5, rng.normal(size=4000)
    outcome = 0.8 * before + 0.6 * rng.normal(size=4000) + 0.1 * treated
    plain, adjusted = compare(outcome, treated), compare(outcome, treated, before=before)
    assert (adjusted.upper - adjusted.lower) / (plain.upper - plain.lower) == pytest.approx(0.6, abs=0.02)
    [_, effect, _], *_ = np.linalg.lstsq(np.c_[np.ones(4000), treated, before], outcome)
    assert (adjusted.difference, adjusted.mean) == pytest.approx((effect, outcome[treated].mean()))
    assert compare(outcome, treated, before=np.full(4000, 0.1)).row() == pytest.approx(plain.row())


def test_unequal_chances_are_weighted_and_a_users_rows_count_once(rng):
    keen = rng.random(6000) < 0.5
    chance = np.where(keen, 0.9, 0.2)
    treated = rng.random(6000) < chance
    outcome = keen + rng.normal(size=6000)
    once = compare(outcome, treated, probability=chance)
    assert (compare(outcome, treated).verdict, once.verdict) == ("better", "no clear difference")
    thrice = compare(
        np.tile(outcome, 3), np.tile(treated, 3), probability=np.tile(chance, 3), users=np.tile(range(6000), 3)
    )
    assert (thrice.n_users, thrice.fixed_lower) == (once.n_users, pytest.approx(once.fixed_lower))


@pytest.mark.parametrize(
    ("outcome", "treated", "options", "verdict"),
    [
        ([], [], {}, "too few to tell"),
        ([0] * 29 + [1] * 99, [0] * 29 + [1] * 99, {}, "too few to tell"),
        ([0.1] * 100, [0, 1] * 50, {}, "too few to tell"),
        ([0, 1] * 50, [0, 1] * 50, {}, "better"),
        ([0, 1] * 50, [0, 1] * 50, {"higher_is_better": False}, "worse"),
        ([0, 1] * 50, [0, 1] * 50, {"probability": 0.8}, "invalid"),
        ([0, 1] * 50, [0, 1] * 50, {"valid": False}, "invalid"),
    ],
)
def test_verdicts(outcome, treated, options, verdict):
    assert compare(outcome, treated, **options).verdict == verdict


def test_the_split_is_tested_as_pearson_does():
    assert split_p_value([880, 70, 50], [90, 5, 5]) == pytest.approx(
        stats.chisquare([880, 70, 50], [900, 50, 50]).pvalue
    )


@pytest.mark.parametrize("swing", [1, 2, 10])
def test_ordinary_weeks_are_rarely_flagged_however_much_they_swing(rng, swing):
    weeks = rng.normal(size=(2000, 40, 14)) * swing / 2**0.5 + np.arange(14) * swing
    *past, now = np.moveaxis(np.diff(weeks), -1, 0)
    variance = np.var(past, axis=0, ddof=1)
    variance = np.maximum(variance, np.median(variance, axis=1, keepdims=True))
    assert (against_usual(now, np.mean(past, axis=0), variance, 12)[1] < 0.01 / 40).any(axis=1).mean() <= 0.01
    assert (against_usual(now - 12 * swing, np.mean(past, axis=0), variance, 12)[1] < 0.01 / 40).mean() > 0.95
