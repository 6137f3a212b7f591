import numpy as np
import pytest

from pulsepath.goals.history import observe
from pulsepath.goals.states import PROFILES
from tests.goals.histories import SETTINGS, history

OPTIMAL = [120, 240, 360, 480, 600, 600, 600, 600]


@pytest.mark.parametrize(
    ("met_minutes", "answer", "profile", "similarity"),
    [
        (OPTIMAL, 4, "capable", 1),
        (OPTIMAL, 1, "slow_but_gradual", 0.5),
        (OPTIMAL, 2.2, "slow_but_gradual", 0.7),
        ([0] * 8, 4, "complicated", (2.5 + 8) / 16),
        ([120] * 8, 2, "static", (2.5 + 8 / 3) / 16),
        ([120, 120], 2.5, "slow_but_gradual", (1.75 + 1) / 4),
        ([*OPTIMAL, 0, 0, 0], 4, "capable", 1),
        ([120, None, 240], None, "capable", 1.75 / 2),
        ([None, None], 3, "complicated", 2 / 3),
        ([None], None, None, np.nan),
        ([], None, None, np.nan),
    ],
)
def test_profile_and_similarity(met_minutes, answer, profile, similarity):
    _, profiles = observe(history([(120, done, answer) for done in met_minutes]), SETTINGS)
    assert [*PROFILES, None][profiles.state[0]] == profile
    assert profiles.similarity[0] == pytest.approx(similarity, nan_ok=True)


def test_each_week_uses_the_profile_from_before_it():
    evidence, _ = observe(history([(120, 120, 4), (240, 0, 1), (120, 0, 1), (120, 0, 1), (120, 0, 1)]), SETTINGS)
    expected = [None, "capable", "slow_but_gradual", "slow_but_gradual", "static"]
    assert [[*PROFILES, None][state] for state in evidence.profile[0]] == expected
