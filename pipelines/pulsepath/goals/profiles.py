"""The four profiles, by similarity to an optimal first eight weeks."""

from typing import NamedTuple

import numpy as np

from pulsepath.config.goals import GoalSettings
from pulsepath.goals import states

CASE_WEEKS = 8
OPTIMAL_STEPS = np.minimum(np.arange(1, CASE_WEEKS + 1), states.TARGET)


class Profiles(NamedTuple):
    state: np.ndarray
    similarity: np.ndarray

    def after(self, weeks: np.ndarray) -> Profiles:
        """From `profile_by_week`, each person's profile after their number, or row of numbers, of weeks."""
        people = np.arange(len(weeks)).reshape(-1, *[1] * (weeks.ndim - 1))
        column = np.minimum(weeks, self.state.shape[1] - 1)
        return Profiles(self.state[people, column], self.similarity[people, column])


def profile_by_week(met_minutes: np.ndarray, self_efficacy: np.ndarray, settings: GoalSettings) -> Profiles:
    """Column k is the profile after k weeks. A missing descriptor is left out, not counted as a poor one."""
    steps = (met_minutes / settings.step_met_minutes).clip(1, states.TARGET)
    on_met = 1 - np.abs(steps - OPTIMAL_STEPS[: steps.shape[1]]) / np.ptp(states.GOALS)
    on_self_efficacy = 1 - (states.SELF_EFFICACIES[-1] - self_efficacy) / np.ptp(states.SELF_EFFICACIES)
    similarity = _running_mean(on_met, on_self_efficacy)
    tests = {
        "static": similarity < settings.static_below,
        "capable": similarity > settings.capable_above,
        "slow_but_gradual": _running_mean(on_met) > settings.capable_above,
        "complicated": ~np.isnan(similarity),
    }
    state = np.select(list(tests.values()), [states.PROFILES.index(name) for name in tests], states.NO_PROFILE)
    return Profiles(state, similarity)


def _running_mean(*descriptors: np.ndarray) -> np.ndarray:
    weeks = np.pad(descriptors, [(0, 0), (0, 0), (1, 0)], constant_values=np.nan)
    with np.errstate(invalid="ignore"):
        mean = np.nansum(weeks, axis=0).cumsum(axis=1) / (~np.isnan(weeks)).sum(axis=0).cumsum(axis=1)
    return mean.round(12)  # so that exactly 70% is not over 70%
