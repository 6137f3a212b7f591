"""Carries the belief about capacity, self-efficacy and quitting from week to week, for everyone at once."""

from typing import NamedTuple

import numpy as np

from pulsepath.goals import states
from pulsepath.goals.history import Evidence, WeekEvidence
from pulsepath.goals.network import N_HIDDEN, Network, for_each_capacity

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
    staying: np.ndarray  # the row's share of each next hidden state, given that the person has not quit
    leaving: np.ndarray  # the row and the next hidden state, given that they quit at the end of this week
    long_gone: np.ndarray  # the row, and having quit before this week, given that they have by now
    # By person:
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
    before, active = belief.hidden[week.people[week.owner]], belief.active[week.people]
    predicted = by_kind_of_week(before, network.transition, week)
    report = network.tables.report.T[week.answer]
    quit_chance = network.quit_chance.reshape(-1, report.shape[1])[week.kind]

    staying = predicted * for_each_capacity(report * (1 - quit_chance))
    leaving = predicted * for_each_capacity(report * quit_chance)
    after, leaves = week.by_person @ staying, week.by_person @ leaving.sum(axis=1)
    stays = after.sum(axis=1)
    silent = network.tables.outcome_after_quitting[week.outcome] * (week.answer == states.UNANSWERED)
    long_gone = (1 - active[week.owner]) * silent
    gone = active * leaves + week.by_person @ long_gone
    likelihood = active * stays + gone

    belief.hidden[week.people] = after / stays[:, None]
    belief.active[week.people] = np.maximum(active * stays / likelihood, LEAST_ACTIVE)
    staying /= after[week.owner]
    leaving /= leaves[week.owner, None]
    return Step(before, predicted, staying, leaving, long_gone / gone[week.owner], active * leaves / gone, likelihood)


def by_kind_of_week(rows: np.ndarray, matrices: np.ndarray, week: WeekEvidence) -> np.ndarray:
    """Each row times the matrix for its kind of week."""
    matrices, product = matrices.reshape(-1, N_HIDDEN, N_HIDDEN), np.empty_like(rows)
    for kind, group in week.groups:
        np.matmul(rows[group], matrices[kind], out=product[group])
    return product
