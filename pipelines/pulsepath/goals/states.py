"""The states of the network's variables. Amounts of exercise are in steps: a step is the smallest goal."""

from enum import IntEnum

import numpy as np

GOALS = np.arange(1, 6)
TARGET = int(GOALS[-1])
NO_GOAL = len(GOALS)
"""The state of GOAL in a week before the person's first goal."""
YARDSTICKS = np.append(GOALS, np.median(GOALS))
"""By state of GOAL, what the week is measured against. A week without a goal is held against the middle one."""
HAS_GOAL = (np.arange(len(YARDSTICKS)) != NO_GOAL).astype(int)

PROFILES = ("static", "complicated", "slow_but_gradual", "capable")
NO_PROFILE = len(PROFILES)
"""The state of PROFILE until there is something to compare. Its tables are the pooled ones."""

SELF_EFFICACIES = np.arange(1.0, 5.0)
ANSWER_EDGES = np.array([1.5, 2.0, 2.5, 3.0, 3.5])
UNANSWERED = len(ANSWER_EDGES) + 1

CAPACITY_RATIO = TARGET ** (1 / 7)
"""Between neighbouring capacities. Seven rungs from the first goal to the target put every goal on or near one."""
CAPACITIES = CAPACITY_RATIO ** np.arange(-2, 11)
CAPACITY_MOVES = np.array([-1, 0, 1])


class Outcome(IntEnum):
    """MET-minutes against the goal."""

    NOTHING = 0
    FAR_SHORT = 1
    SHORT = 2
    NEARLY = 3
    JUST_MET = 4
    MET_WITH_ROOM = 5
    FAR_BEYOND = 6
    NO_DATA = 7


OUTCOME_EDGES = np.array([1e-9, 0.5, 0.85, 1.0, 1.1, 1.5])
OUTCOME_SHARES = np.array([0.0, 0.27, 0.7, 0.93, 1.05, 1.2, 2.0, np.nan])
"""The share of the goal that stands for each outcome."""
IS_MET, IS_MISSED = OUTCOME_SHARES >= 1, OUTCOME_SHARES < 1
COULD_BE = np.stack([np.eye(len(Outcome), dtype=bool), OUTCOME_SHARES[:, None] <= OUTCOME_SHARES])
"""By whether the week was only partly observed, and by the outcome that was seen: which outcomes it may have had."""
COULD_BE[1, Outcome.NO_DATA] = True

LEVELS, LEVEL_OF = np.unique(np.outer(YARDSTICKS, OUTCOME_SHARES).round(6), return_inverse=True)
"""The levels that can be achieved, the last being unknown (NaN); and the one that each goal and outcome give."""

# Tables are tied by how hard a week is for the person, not by the goal itself. What was seen at one goal then
# speaks for the others, including choices that the past policy never made.
HEADROOMS = np.arange(-4, 6)
HEADROOM_OF = (
    np.rint(np.log(CAPACITIES / YARDSTICKS[:, None]) / np.log(CAPACITY_RATIO)).clip(HEADROOMS[0], HEADROOMS[-1])
    - HEADROOMS[0]
).astype(int)
"""By goal and capacity: the row of `HEADROOMS`, the rungs by which capacity exceeds the goal."""

EFFORTS = np.array([0.0, 0.2, 0.35, 0.5, 0.65, 0.8, 1.0, np.nan])
EFFORT_OF = np.where(
    np.isnan(LEVELS)[:, None],
    len(EFFORTS) - 1,
    np.abs((LEVELS[:, None] / CAPACITIES)[..., None] - EFFORTS[:-1]).argmin(axis=-1),
)
"""By level and capacity: the row of `EFFORTS`, the share of capacity that the week used."""


def goal_state(steps: np.ndarray) -> np.ndarray:
    """The nearest of the five goals, since an app may have shown any amount."""
    return np.where(np.isnan(steps), NO_GOAL, np.rint(steps).clip(1, TARGET) - 1).astype(int)


def outcome_state(share_of_goal: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(share_of_goal), Outcome.NO_DATA, np.digitize(share_of_goal, OUTCOME_EDGES))


def answer_state(mean_answer: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(mean_answer), UNANSWERED, np.digitize(mean_answer, ANSWER_EDGES))
