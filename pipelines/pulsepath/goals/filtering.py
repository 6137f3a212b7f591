"""Carries the belief about capacity, self-efficacy and quitting from week to week, for everyone at once."""

from typing import NamedTuple

import numpy as np

from pulsepath.goals import states
from pulsepath.goals.history import Evidence, WeekEvidence
from pulsepath.goals.network import N_HIDDEN, Network, by_self_efficacy, for_each_capacity

LEAST_ACTIVE = 1e-200
"""Years of silence must not round the chance of still taking part to zero, as the person may yet return."""


class Belief(NamedTuple):
    hidden: np.ndarray  # person, hidden state; given that they have not quit
    active: np.ndarray  # the chance that they have not

    @property
    def self_efficacy(self) -> np.ndarray:
        return self.hidden @ for_each_capacity(states.SELF_EFFICACIES)


class Step(NamedTuple):
    """What one week's update went through, which learning retraces. Rows are in the order of `WeekEvidence`."""

    before: np.ndarray
    predicted: np.ndarray  # next hidden state and the outcome, before the answer
    leaving: np.ndarray  # next hidden state, given that the person quit at the end of this week
    after: np.ndarray
    newly_quit: np.ndarray  # the chance that they quit this week, given that they have by now
    likelihood: np.ndarray


def filter_beliefs(network: Network, evidence: Evidence) -> Belief:
    belief = first_belief(network, evidence)
    for week in evidence.weeks():
        advance(network, belief, week)
    return belief


def first_belief(network: Network, evidence: Evidence) -> Belief:
    return Belief(network.first_belief[evidence.first_goal], np.ones(len(evidence.length)))


def advance(network: Network, belief: Belief, week: WeekEvidence) -> Step:
    """Updates `belief` in place with one week."""
    before, active = belief.hidden[week.people], belief.active[week.people]
    predicted = by_kind_of_week(before, network.transition, week)
    report = network.tables.report.T[week.answer]
    quit_chance = network.quit_chance.reshape(-1, report.shape[1])[week.kind]

    answered = by_self_efficacy(predicted) * report
    leaves, stays = (answered * quit_chance).sum(axis=1), (answered * (1 - quit_chance)).sum(axis=1)
    long_gone = (1 - active) * network.tables.outcome_after_quitting[week.outcome] * (week.answer == states.UNANSWERED)
    gone = active * leaves + long_gone
    likelihood = active * stays + gone

    after = predicted * for_each_capacity(report * (1 - quit_chance) / stays[:, None])
    belief.hidden[week.people] = after
    belief.active[week.people] = np.maximum(active * stays / likelihood, LEAST_ACTIVE)
    leaving = predicted * for_each_capacity(report * quit_chance / leaves[:, None])
    return Step(before, predicted, leaving, after, active * leaves / gone, likelihood)


def by_kind_of_week(rows: np.ndarray, matrices: np.ndarray, week: WeekEvidence) -> np.ndarray:
    """Each person's row times the matrix for the week that they had."""
    matrices, product = matrices.reshape(-1, N_HIDDEN, N_HIDDEN), np.empty_like(rows)
    for kind, group in week.groups:
        np.matmul(rows[group], matrices[kind], out=product[group])
    return product
