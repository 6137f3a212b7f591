from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss

from pulsepath.churn.factors import apply_effects, learn_effects
from pulsepath.churn.risk_model import RiskModel
from pulsepath.churn.scores import score
from pulsepath.churn.selection import decide, trial_period, trial_stands
from pulsepath.churn.user_days import TooLittleData, UserDays
from pulsepath.survival import storage
from tests.churn.planted import DAY, QUICK, K, shuffled, silences

TRAINING = silences(6000, DAY - timedelta(days=300), DAY, seed=1)[0]
NEW, TRUTH = silences(2000, DAY, DAY, seed=2)
TOMORROW = DAY + timedelta(days=1)


@pytest.fixture(scope="module")
def model():
    return RiskModel.fit(TRAINING, DAY, K, QUICK, seed=0)


def decision(training, incumbent=None, day=DAY, silent_days=K):
    trial = silences(1500, *trial_period(day, silent_days), seed=3)[0]
    return decide(training, trial, incumbent, day=day, silent_days=silent_days, settings=QUICK, seed=0)


def test_every_member_finds_the_planted_probabilities(model):
    for name, probability in model.predict(NEW).items():
        assert np.abs(probability - TRUTH).mean() < (0.1 if name == "logistic" else 0.07), name
        assert abs(probability.mean() - TRUTH.mean()) < 0.025, name


def test_shuffled_outcomes_give_an_auc_near_a_half(model):
    """Against the real outcomes. One such fit leans either way by chance, so the mean of several is taken."""
    rows = TRAINING[TRAINING.about["day"] < np.datetime64(DAY - timedelta(days=K))]
    churned, aucs = NEW.about["next_gap_days"].to_numpy() > K, []
    for seed in range(8):
        gaps = np.where(np.random.default_rng(seed).permutation(rows.about["next_gap_days"] > K), K + 1, K)
        fitted = RiskModel.fit(UserDays(rows.about.assign(next_gap_days=gaps), rows.features), DAY, K, QUICK, seed)
        aucs.append(score(fitted.predict(NEW)["blend"], churned).auc)
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.06)
    assert score(model.predict(NEW)["blend"], churned).auc > 0.8


def test_logins_after_the_day_teach_nothing(model):
    about = TRAINING.about
    back_on = about["day"] + pd.to_timedelta(about["next_gap_days"] - TRAINING.features["days_since_login"], "D")
    blind = about.assign(next_gap_days=about["next_gap_days"].where(back_on <= np.datetime64(DAY)))
    assert blind["next_gap_days"].isna().any()
    assert RiskModel.fit(UserDays(blind, TRAINING.features), DAY, K, QUICK, seed=0).to_bytes() == model.to_bytes()


def test_a_saved_model_predicts_the_same_and_names_nobody(model):
    saved = model.to_bytes()
    np.testing.assert_array_equal(RiskModel.from_bytes(saved).predict(NEW)["blend"], model.predict(NEW)["blend"])
    assert not any(
        "person" in str(array.tolist()) for array in storage.unpack(saved).values() if array.dtype.kind == "U"
    )


def test_features_that_have_gone_count_as_unknown(model):
    rows = UserDays(NEW.about, NEW.features.drop(columns=["last_screen", "login_days"]))
    assert np.abs(model.predict(rows)["blend"] - TRUTH).mean() < 0.08


@pytest.mark.parametrize(
    ("rows", "lacking"),
    [
        (TRAINING[np.arange(0)], "users to learn from"),
        (TRAINING[np.arange(30)], "users to learn from"),
        (TRAINING[TRAINING.about["next_gap_days"] <= K], "users seen to churn"),
        (TRAINING[TRAINING.about["next_gap_days"] > K], "users seen to come back"),
    ],
)
def test_too_little_data_is_named(rows, lacking):
    with pytest.raises(TooLittleData, match=lacking):
        decision(rows)


def test_a_worse_model_does_not_replace_the_served_one_until_that_is_old():
    good = decision(TRAINING).served
    kept = decision(shuffled(TRAINING), good, TOMORROW)
    assert kept.served is good
    assert kept.scores["incumbent"].brier < kept.scores["blend"].brier
    later = DAY + timedelta(days=QUICK.max_model_age_days + 1)
    assert decision(shuffled(TRAINING), good, later).served.trained_on == later


def test_a_better_model_replaces_the_served_one():
    poor = decision(shuffled(TRAINING)).served
    assert decision(TRAINING, poor, TOMORROW).served.trained_on == TOMORROW


def test_a_trial_stands_for_its_week_unless_its_logins_change():
    monday = decision(TRAINING).served
    assert trial_stands(monday, DAY + timedelta(days=6), K, QUICK, changed_from=DAY)
    assert not trial_stands(monday, DAY + timedelta(days=7), K, QUICK, changed_from=DAY)
    assert not trial_stands(monday, TOMORROW, K, QUICK, changed_from=trial_period(DAY, K)[1])
    assert not trial_stands(monday, TOMORROW, K + 1, QUICK, changed_from=DAY)
    assert not trial_stands(replace(monday, twin=None), TOMORROW, K, QUICK, changed_from=DAY)


def test_a_model_of_another_churn_definition_is_not_kept():
    good = decision(TRAINING).served
    other = replace(good, model=replace(good.model, silent_days=K + 1))
    assert decision(shuffled(TRAINING), other, TOMORROW).served.trained_on == TOMORROW


def test_a_history_too_short_for_a_trial_serves_the_blend_unscored():
    found = decision(TRAINING[TRAINING.about["day"] > np.datetime64(DAY - timedelta(days=50))])
    assert (found.served.name, found.scores) == ("blend", {})


def test_a_levels_effect_is_learned_from_other_users_only():
    random = np.random.default_rng(0)
    levels = pd.Series([*["exit survey"] * 500, *map(str, range(2000))])
    surprise = random.normal(size=2500) + (levels == "exit survey").to_numpy()
    effects, own = learn_effects(levels, surprise, np.arange(2500))
    assert own[:500].mean() == pytest.approx(1, abs=0.15)
    assert not own[500:].any()
    assert apply_effects(effects, pd.Series(["exit survey", "never seen"])) == pytest.approx([1, 0], abs=0.15)


def test_scores_match_scikit_learn():
    random = np.random.default_rng(0)
    probability = random.random(500)
    churned = random.random(500) < probability**2
    found, (observed, predicted) = score(probability, churned), calibration_curve(churned, probability, n_bins=10)
    sizes = np.histogram(probability, np.linspace(0, 1, 11))[0]
    assert found.brier == pytest.approx(brier_score_loss(churned, probability))
    assert found.calibration_error == pytest.approx(np.average(np.abs(observed - predicted), weights=sizes))
    assert [row["churn_rate"] for row in found.calibration] == pytest.approx(observed)
