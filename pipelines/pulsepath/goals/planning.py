"""The expected utility of each goal, if the best strategy is followed afterwards.

A strategy answers whatever happens, within the guard rails. The search branches on each person's own belief for
the coming week's external factor, outcome and answer, so it is exact for two weeks. Further ahead it takes the
hidden state to be revealed a week late (the fast informed bound), which makes those weeks the same for everyone.
"""

import numpy as np

from pulsepath.config.goals import GoalSettings
from pulsepath.goals import states
from pulsepath.goals.network import N_HIDDEN, Network, for_each_capacity
from pulsepath.goals.rules import allowed_goals

LONG_RUN_WEEKS = 4
"""The programme's last weeks, whose level is taken as the one that lasts."""
EARLY_WEIGHT = 0.01
"""An earlier week against one of those: enough that nobody is held back for nothing."""
LEVEL_UTILITY = np.nan_to_num(np.minimum(states.LEVELS / states.TARGET, 1) + (states.LEVELS >= states.TARGET)) / 2
"""Half for the share of the target achieved, half for reaching it. An unmeasured week earns nothing."""
BATCH = 256


def week_weights(programme_week: int, settings: GoalSettings) -> np.ndarray:
    """What each week from this one to the horizon counts for. The first week of the programme is 1."""
    if programme_week > settings.programme_weeks:
        return np.ones(settings.rolling_weeks)
    # Never a shorter view than this, or the last weeks would gamble as if quitting afterwards cost nothing.
    weeks = np.arange(programme_week, max(settings.programme_weeks + 1, programme_week + LONG_RUN_WEEKS))
    return np.where(weeks > settings.programme_weeks - LONG_RUN_WEEKS, 1, EARLY_WEIGHT)


class Planner:
    """Plans for the people of one profile, given that they have not quit."""

    def __init__(self, network: Network, profile: int) -> None:
        shown = (profile, slice(states.NO_GOAL))
        external = network.tables.external
        outcome = np.einsum("e,geocs->gocs", external, network.outcome[shown]).reshape(len(states.GOALS), -1, N_HIDDEN)
        self.chance_to_meet = outcome[:, states.IS_MET].sum(axis=1)  # goal, hidden state
        self._utility = np.einsum("gox,go->gx", outcome, LEVEL_UTILITY[states.LEVEL_OF[: states.NO_GOAL]])

        stays = for_each_capacity(1 - network.quit_chance[shown]) * external[:, None, None]
        self._transition = network.transition[shown] * stays[..., None, :]  # goal, external, outcome, hidden, next
        self._report = for_each_capacity(network.tables.report.T)  # answer, next hidden state

        # The three moves after each goal, external factor and outcome. A barred one repeats an allowed one.
        goals = np.arange(len(states.GOALS))[:, None, None, None]
        moves = (goals + np.array([-1, 0, 1])).clip(0, goals.max())
        hindered = np.array([[False], [True]])
        met, missed = states.IS_MET, states.IS_MISSED
        allowed = allowed_goals(states.GOALS[:, None, None], met & ~hindered, missed | hindered, missed & hindered)
        lowest = allowed.argmax(axis=-1, keepdims=True)
        self._next_goals = np.where(np.take_along_axis(allowed, moves, axis=-1), moves, lowest)
        self._futures: dict[tuple[float, ...], np.ndarray] = {}

    def expected_utility(self, beliefs: np.ndarray, options: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """By person and goal, from 0 to 1; NaN where the goal is not among their `options`."""
        utility = np.full(options.shape, np.nan)
        for goal, offered in enumerate(options.T):
            people = np.flatnonzero(offered)
            for start in range(0, len(people), BATCH):
                batch = people[start : start + BATCH]
                utility[batch, goal] = self._value(beliefs[batch], goal, tuple(weights))
        return utility / weights.sum()

    def _value(self, beliefs: np.ndarray, goal: int, weights: tuple[float, ...]) -> np.ndarray:
        value = weights[0] * beliefs @ self._utility[goal]
        if len(weights) > 1:
            value += (self._future(weights[1:])[goal] @ beliefs.T).max(axis=0).sum(axis=0)
        return value

    def _future(self, weights: tuple[float, ...]) -> np.ndarray:
        """Goal, next move, what is observed between them, hidden state: chance times value from that move on."""
        if weights not in self._futures:
            certain = np.eye(N_HIDDEN)
            values = np.stack([self._value(certain, goal, weights) for goal in range(len(states.GOALS))])
            answered = values[self._next_goals][..., None, :] * self._report
            future = answered.reshape(*answered.shape[:3], -1, N_HIDDEN) @ self._transition.swapaxes(-1, -2)
            future = np.moveaxis(future.reshape(answered.shape), 3, 1)
            self._futures[weights] = future.reshape(*future.shape[:2], -1, N_HIDDEN)
        return self._futures[weights]
