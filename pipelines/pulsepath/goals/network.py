"""One slice of the network, with the tied tables written out for every state of their parents."""

from functools import cached_property

import numpy as np

from pulsepath.goals import states
from pulsepath.goals.tables import Tables

HIDDEN_SHAPE = (len(states.CAPACITIES), len(states.SELF_EFFICACIES))
N_HIDDEN = HIDDEN_SHAPE[0] * HIDDEN_SHAPE[1]
WEEK_SHAPE = (states.NO_PROFILE + 1, states.NO_GOAL + 1, 2, len(states.Outcome))
"""A kind of week: profile, goal, external factor, outcome."""

_rungs = np.arange(len(states.CAPACITIES))
MOVE_LEADS_TO = np.eye(len(_rungs))[(_rungs[:, None] + states.CAPACITY_MOVES).clip(0, _rungs[-1])]
"""Capacity, move, next capacity. The ends of the ladder hold."""


class Network:
    """All for someone who has not quit. A hidden state is a capacity and a self-efficacy, flattened to one axis."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        outcome = tables.outcome.swapaxes(2, 3)[:, states.HAS_GOAL[:, None], states.HEADROOM_OF]
        # profile, goal, external factor, outcome, capacity, self-efficacy
        self.outcome = np.einsum("pgceso->pgeocs", outcome)
        # profile, level, capacity, next capacity
        self.growth = np.einsum("plcm,cmd->plcd", tables.growth[:, states.EFFORT_OF], MOVE_LEADS_TO)
        # kind of week, self-efficacy, next self-efficacy
        self.confidence = tables.confidence[:, states.HAS_GOAL]
        # kind of week, next self-efficacy
        self.quit_chance = tables.quitting[..., 1][:, states.HAS_GOAL]

    @cached_property
    def first_belief(self) -> np.ndarray:
        """Goal in the history's first week, hidden state."""
        return np.multiply.outer(self.tables.first_capacity, self.tables.first_self_efficacy).reshape(-1, N_HIDDEN)

    @cached_property
    def transition(self) -> np.ndarray:
        """Kind of week, hidden state, next hidden state: the chance of that outcome and that move together."""
        growth = self.growth[:, states.LEVEL_OF]
        joint = np.einsum("pgeocs,pgocd,pgeost->pgeocsdt", self.outcome, growth, self.confidence, order="C")
        return joint.reshape(*WEEK_SHAPE, N_HIDDEN, N_HIDDEN)


def for_each_capacity(by_self_efficacy: np.ndarray) -> np.ndarray:
    """Widens a last axis of self-efficacies to one of hidden states."""
    return np.tile(by_self_efficacy, len(states.CAPACITIES))


def by_self_efficacy(by_hidden_state: np.ndarray) -> np.ndarray:
    """Sums capacity out of a last axis of hidden states."""
    return by_hidden_state @ for_each_capacity(np.eye(len(states.SELF_EFFICACIES))).T
