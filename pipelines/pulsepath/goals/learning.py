"""Learns the tables from people's histories by expectation-maximisation."""

from typing import Any

import numpy as np

from pulsepath.goals import states
from pulsepath.goals.filtering import advance, by_kind_of_week, first_belief
from pulsepath.goals.history import Evidence, WeekEvidence
from pulsepath.goals.network import HIDDEN_SHAPE, MOVE_LEADS_TO, N_HIDDEN, WEEK_SHAPE, Network, by_self_efficacy
from pulsepath.goals.tables import BY_PROFILE, Tables, normalised

PRIOR_WEEKS = 50
"""A row's prior weighs as much as this many observed weeks."""
POOLING_WEEKS = 500
"""In a profile's row, the row learned from everyone weighs as much as this many of the profile's own weeks."""
TOLERANCE = 5e-4
"""EM stops when a round adds less log-likelihood than this for each observed week."""
MAX_ROUNDS = 12
MOST_BLAME = 0.5
"""With an external factor, a miss lowers self-efficacy at most this share as often as without."""


def learn(evidence: Evidence, prior: Tables, max_rounds: int = MAX_ROUNDS, tolerance: float = TOLERANCE) -> Tables:
    weeks = list(evidence.weeks())
    tables, previous = prior, -np.inf
    for _ in range(max_rounds if weeks else 0):
        counts, log_likelihood = expected_counts(Network(tables), evidence, weeks)
        tables = _explaining_away(_most_plausible(counts, prior))
        if log_likelihood - previous < tolerance * evidence.length.sum():
            break
        previous = log_likelihood
    return tables


def expected_counts(network: Network, evidence: Evidence, weeks: list[WeekEvidence]) -> tuple[Tables, float]:
    """How often each cell of each table was used, and the log-likelihood, by filtering and then smoothing back."""
    belief = first_belief(network, evidence)
    steps = [advance(network, belief, week) for week in weeks]

    counts = Tables(*map(np.zeros_like, network.tables))
    moves = np.zeros((np.prod(WEEK_SHAPE), N_HIDDEN, N_HIDDEN))
    quitting = np.zeros((len(moves), *network.tables.quitting.shape[-2:]))
    smoothed, gone = belief.hidden * belief.active[:, None], 1 - belief.active
    for week, step in zip(reversed(weeks), reversed(steps), strict=True):
        rows, left = week.people[week.owner], gone[week.people] * step.newly_quit
        np.add.at(counts.outcome_after_quitting, week.outcome, gone[rows] * step.long_gone)
        gone[week.people] -= left
        staying, leaving = step.staying * smoothed[rows], step.leaving * left[week.owner, None]
        hindsight = (staying + leaving) / step.predicted
        backward = by_kind_of_week(hindsight, network.transition.swapaxes(-1, -2), week)
        smoothed[week.people] = week.by_person @ (step.before * backward)

        for kind, group in week.groups:
            moves[kind] += step.before[group].T @ hindsight[group]
        quits = np.stack([by_self_efficacy(staying), by_self_efficacy(leaving)], axis=-1)
        np.add.at(quitting, week.kind, quits)
        np.add.at(counts.report.T, week.answer, quits.sum(axis=-1))

    seen = evidence.length > 0
    first = smoothed[seen].reshape(-1, *HIDDEN_SHAPE)
    np.add.at(counts.first_capacity, evidence.first_goal[seen], first.sum(axis=2))
    counts.first_self_efficacy[:] = first.sum(axis=(0, 1))
    moves = (moves.reshape(network.transition.shape) * network.transition).reshape(WEEK_SHAPE + 2 * HIDDEN_SHAPE)
    _add_to_tied_rows(counts, network, moves, quitting.reshape(WEEK_SHAPE + quitting.shape[1:]))
    return counts, sum(np.log(step.likelihood).sum() for step in steps)


def _add_to_tied_rows(counts: Tables, network: Network, moves: np.ndarray, quitting: np.ndarray) -> None:
    """The reverse of how `Network` writes the tables out."""
    every: Any = slice(None)  # numpy's stubs refuse slices in `at`
    counts.external[:] = quitting.sum(axis=(0, 1, 3, 4, 5))
    np.add.at(counts.quitting, (every, states.HAS_GOAL), quitting)
    np.add.at(counts.confidence, (every, states.HAS_GOAL), np.einsum("pgeocsdt->pgeost", moves))
    outcomes = np.einsum("pgeocsdt->pgceso", moves)
    np.add.at(counts.outcome.swapaxes(2, 3), (every, states.HAS_GOAL[:, None], states.HEADROOM_OF), outcomes)

    # At the ends of the ladder two moves lead to the same capacity, and share its count as they share its chance.
    effort, growth = states.EFFORT_OF[states.LEVEL_OF], network.growth[:, states.LEVEL_OF]
    per_chance = np.divide(np.einsum("pgeocsdt->pgocd", moves), growth, out=np.zeros_like(growth), where=growth > 0)
    by_move = np.einsum("pgocd,cmd->pgocm", per_chance, MOVE_LEADS_TO) * network.tables.growth[:, effort]
    np.add.at(counts.growth, (every, effort), by_move)


def _most_plausible(counts: Tables, prior: Tables) -> Tables:
    """Each profile's rows lean on the pooled rows, and those on the priors, as far as their data is thin."""
    learned = []
    for name, count, assumed in zip(Tables._fields, counts, prior, strict=True):
        if name in BY_PROFILE:
            pooled = normalised(count.sum(axis=0) + PRIOR_WEEKS * assumed[states.NO_PROFILE])
            learned.append(np.stack([*normalised(count[: states.NO_PROFILE] + POOLING_WEEKS * pooled), pooled]))
        else:
            learned.append(normalised(count + PRIOR_WEEKS * assumed))
    return Tables(*learned)


def _explaining_away(tables: Tables) -> Tables:
    """Data alone would blur this: much illness is never reported, so many bad weeks without a report are ill ones."""
    confidence = tables.confidence.copy()
    ordinary, hindered = confidence[:, 1, 0], confidence[:, 1, 1]
    excess = np.tril(np.maximum(hindered - MOST_BLAME * ordinary, 0), k=-1) * states.IS_MISSED[:, None, None]
    hindered += excess.sum(axis=-1, keepdims=True) * np.eye(excess.shape[-1]) - excess
    return tables._replace(confidence=confidence)
