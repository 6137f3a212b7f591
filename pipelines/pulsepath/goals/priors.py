"""What the network believes before it has seen anyone. These are assumptions, not estimates from a trial."""

import numpy as np
from scipy.special import ndtr

from pulsepath.goals import states
from pulsepath.goals.states import Outcome
from pulsepath.goals.tables import BY_PROFILE, Tables, normalised

NEWCOMER_CAPACITY = 3.0  # steps: the middle goal
SETTLED_HEADROOM = 1.25  # someone first seen at a high goal can probably do a little more than it
CAPACITY_SPREAD = 0.6  # spreads are standard deviations of the logarithm
WEEKLY_SPREAD = 0.25
GAIN_PER_SELF_EFFICACY_POINT = 0.1
USUAL_OVERSHOOT, OVERSHOOT_SPREAD = 0.2, 1.0  # how far past the goal people go when they can
UNGUIDED_EFFORT, UNGUIDED_SPREAD = 0.7, 0.6  # the share of capacity used with no goal
HINDERED_CAPACITY, HINDERED_SPREAD = 0.5, 0.7
EXTERNAL_FACTOR_CHANCE = 0.1
NO_DATA_CHANCE = 0.05
FLUKE_CHANCE = 0.07  # that a week's outcome says nothing of the person, as with an illness never reported
GROWTH_AT_FULL_EFFORT = 0.1  # the coaches' ten-per-cent rule
DECAY_AT_REST = 0.03
DRIFT = 0.03  # of a rung up or down in capacity, or a point in self-efficacy, for no reason that is seen
ANSWER_SPREAD = 0.6  # points
UNANSWERED_CHANCE = 0.3
# By outcome, from NOTHING to NO_DATA. Mastery raises self-efficacy, and failure lowers it.
CONFIDENCE_RISE = np.array([0, 0, 0, 0, 0.15, 0.2, 0.2, 0])
CONFIDENCE_FALL = np.array([0.5, 0.45, 0.35, 0.2, 0, 0, 0, 0])
QUIT_AFTER = np.array([0.08, 0.08, 0.06, 0.04, 0, 0, 0, 0.04])
QUIT_ANYWAY = 0.01
QUIT_BY_SELF_EFFICACY = np.array([1.5, 1.15, 0.85, 0.5])
BLAME = np.array([[0, 0], [1, 0.2]])  # the share of a miss taken to heart, by having a goal and by external factor


def prior_tables() -> Tables:
    usual_capacity = np.maximum(NEWCOMER_CAPACITY, SETTLED_HEADROOM * states.GOALS)
    usual_capacity = np.append(usual_capacity, NEWCOMER_CAPACITY)[:, None]
    pooled = Tables(
        first_capacity=normalised(np.exp(-0.5 * (np.log(states.CAPACITIES / usual_capacity) / CAPACITY_SPREAD) ** 2)),
        first_self_efficacy=np.array([0.15, 0.35, 0.35, 0.15]),
        external=_no_and_yes(np.array(EXTERNAL_FACTOR_CHANCE)),
        outcome=_outcome(),
        growth=_growth(),
        confidence=_confidence(),
        quitting=_no_and_yes(QUIT_ANYWAY + (BLAME[..., None] * QUIT_AFTER)[..., None] * QUIT_BY_SELF_EFFICACY),
        report=_with_missing(
            _bins(ndtr((states.SELF_EFFICACIES[:, None] - states.ANSWER_EDGES) / ANSWER_SPREAD)), UNANSWERED_CHANCE
        ),
        outcome_after_quitting=np.isin(list(Outcome), [Outcome.NOTHING, Outcome.NO_DATA]) / 2,
    )
    return pooled._replace(**{name: np.stack([getattr(pooled, name)] * (states.NO_PROFILE + 1)) for name in BY_PROFILE})


def _outcome() -> np.ndarray:
    """People do the lesser of what they set out to do and what they can manage that week."""
    drive = 1 + GAIN_PER_SELF_EFFICACY_POINT * (states.SELF_EFFICACIES - states.SELF_EFFICACIES.mean())
    reach = np.multiply.outer(states.CAPACITY_RATIO**states.HEADROOMS, drive)[..., None]
    edges = states.OUTCOME_EDGES
    intends = np.ones(len(edges))
    intends[edges > 1] = _exceeds(USUAL_OVERSHOOT, OVERSHOOT_SPREAD, edges[edges > 1] - 1)
    unguided = [
        _exceeds(UNGUIDED_EFFORT * reach, UNGUIDED_SPREAD, edges),
        _exceeds(UNGUIDED_EFFORT * HINDERED_CAPACITY * reach, HINDERED_SPREAD, edges),
    ]
    guided = [
        intends * _exceeds(reach, WEEKLY_SPREAD, edges),
        intends * _exceeds(HINDERED_CAPACITY * reach, HINDERED_SPREAD, edges),
    ]
    measured = _bins(np.array([unguided, guided]))
    return _with_missing((1 - FLUKE_CHANCE) * measured + FLUKE_CHANCE / measured.shape[-1], NO_DATA_CHANCE)


def _growth() -> np.ndarray:
    """Capacity follows effort in a straight line from decay at rest; an unmeasured week counts as rest."""
    change = np.interp(np.nan_to_num(states.EFFORTS), [0, 1], [-DECAY_AT_REST, GROWTH_AT_FULL_EFFORT])
    rungs = np.log1p(change) / np.log(states.CAPACITY_RATIO)
    down, up = DRIFT + np.maximum(-rungs, 0), DRIFT + np.maximum(rungs, 0)
    return np.stack([down, 1 - down - up, up], axis=-1)


def _confidence() -> np.ndarray:
    size = len(states.SELF_EFFICACIES)
    rise = DRIFT + np.array([0, 1])[:, None, None] * CONFIDENCE_RISE
    fall = DRIFT + BLAME[..., None] * CONFIDENCE_FALL
    moves = rise[..., None, None] * np.eye(size, k=1) + fall[..., None, None] * np.eye(size, k=-1)
    return moves + np.eye(size) * (1 - moves.sum(axis=-1, keepdims=True))


def _exceeds(median: np.ndarray | float, spread: float, edges: np.ndarray) -> np.ndarray:
    return ndtr(np.log(median / edges) / spread)


def _bins(chance_to_exceed_edge: np.ndarray) -> np.ndarray:
    return -np.diff(chance_to_exceed_edge, prepend=1, append=0)


def _with_missing(table: np.ndarray, chance: float) -> np.ndarray:
    return np.concatenate([table * (1 - chance), np.full((*table.shape[:-1], 1), chance)], axis=-1)


def _no_and_yes(chance: np.ndarray) -> np.ndarray:
    return np.stack([1 - chance, chance], axis=-1)
