"""The estimator and its trial, against planted gains."""

import numpy as np
import pandas as pd
import pytest

from pulsepath.alerts.gain import Design, GainModel, Tosses
from pulsepath.alerts.gain_trial import against_rule, cross_fitted

RESPONDERS = {
    "a plan": lambda x: np.select([x["plan"] == "coached", x["plan"] == "solo"], [0.3, -0.15], 0),
    "one plan on one platform": lambda x: 0.3 * ((x["plan"] == "solo") & (x["platform"] == "ios")),
    "regulars": lambda x: 0.3 * (x["login_days"] / 40 - 0.3),
    "the middle-aged": lambda x: 0.3 * x["age"].between(35, 65),
}


def campaign(gain, n=16_000, seed=0):
    """The coin favours those who are likelier to come back anyway."""
    random = np.random.default_rng(seed)
    features = pd.DataFrame(
        {
            "login_days": random.integers(1, 40, n).astype(float),
            "silence": random.integers(3, 20, n).astype(float),
            "age": random.uniform(20, 80, n),
            "plan": random.choice(["coached", "solo", "employer"], n),
            "platform": random.choice(["ios", "android"], n),
        }
    )
    anyway, truth = 0.65 - 0.022 * features["silence"].to_numpy(), np.asarray(gain(features), float)
    probability = np.where(anyway > 0.4, 0.7, 0.3)
    treated = random.random(n) < probability
    tosses = Tosses(treated, probability, random.random(n) < anyway + treated * truth, np.arange(n))
    return Design.of(features, ["age"]), features, tosses, truth


@pytest.mark.parametrize("responders", RESPONDERS)
def test_it_finds_who_responds(responders):
    design, features, tosses, truth = campaign(RESPONDERS[responders])
    gains = GainModel.from_bytes(GainModel.fit(design, features, tosses).to_bytes()).predict(features)
    assert np.corrcoef(gains, truth)[0, 1] > 0.85
    assert np.abs(gains - truth).mean() < 0.05


def test_the_trial_measures_the_true_lead_on_users_held_out():
    design, features, tosses, truth = campaign(RESPONDERS["a plan"])
    trial = against_rule(cross_fitted(design, features, tosses), -features["silence"].to_numpy(), tosses)
    assert trial.advantage > 4 * trial.standard_error
    assert (trial.top_gain, trial.rule_top_gain) == pytest.approx((0.3, truth.mean()), abs=0.06)


def test_a_contact_that_does_nothing_gives_no_lead():
    for seed in range(8):
        design, features, tosses, _ = campaign(lambda x: 0 * x["age"], n=1500, seed=seed)
        trial = against_rule(cross_fitted(design, features, tosses), features["silence"].to_numpy(), tosses)
        assert trial.advantage < 2.5 * trial.standard_error


def test_a_trait_that_has_gone_counts_as_absent():
    design, features, tosses, truth = campaign(RESPONDERS["a plan"], n=4000)
    gains = GainModel.fit(design, features, tosses).predict(features.drop(columns=["platform", "age"]))
    assert np.corrcoef(gains, truth)[0, 1] > 0.85


def test_it_learns_from_behaviour_alone():
    _, features, tosses, truth = campaign(RESPONDERS["regulars"], n=8000)
    numbers = features[["login_days", "silence"]]
    model = GainModel.from_bytes(GainModel.fit(Design.of(numbers, []), numbers, tosses).to_bytes())
    assert np.corrcoef(model.predict(numbers), truth)[0, 1] > 0.8
