"""The network as a pgmpy model, which states its structure and validates its tables.

pgmpy has no decision or utility nodes: GOAL is a root that is always observed, and utility is a function of LEVEL.
"""

import numpy as np
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from pulsepath.goals import states
from pulsepath.goals.network import Network
from pulsepath.goals.tables import Tables, normalised


def unroll(tables: Tables, weeks: int) -> DiscreteBayesianNetwork:
    """Nodes are named like `SE_3`. CAPACITY, SE and QUIT are as of the start of that week, counted from 0."""
    cpds = [
        _cpd("CAPACITY_0", ["GOAL_0"], tables.first_capacity),
        _cpd("SE_0", [], tables.first_self_efficacy),
        _cpd("QUIT_0", [], np.array([1.0, 0.0])),
    ]
    network = Network(tables)
    for week in range(weeks):
        cpds += _slice(network, week)
    model = DiscreteBayesianNetwork([(parent, cpd.variable) for cpd in cpds for parent in cpd.variables[1:]])
    model.add_cpds(*cpds)
    model.check_model()
    return model


def _slice(network: Network, week: int) -> list[TabularCPD]:
    tables = network.tables
    profile, goal, external, outcome, level, answer = (
        f"{name}_{week}" for name in ("PROFILE", "GOAL", "EXT", "OUTCOME", "LEVEL", "Q")
    )
    capacity, self_efficacy, has_quit = (f"{name}_{week}" for name in ("CAPACITY", "SE", "QUIT"))
    next_capacity, next_self_efficacy, quits = (f"{name}_{week + 1}" for name in ("CAPACITY", "SE", "QUIT"))
    kind_of_week = [profile, goal, external, outcome]
    silence = np.eye(states.UNANSWERED + 1)[states.UNANSWERED]
    return [
        _cpd(profile, [], normalised(np.ones(states.NO_PROFILE + 1))),
        _cpd(goal, [], normalised(np.ones(states.NO_GOAL + 1))),
        _cpd(external, [], tables.external),
        _cpd(
            outcome,
            [has_quit, profile, goal, external, capacity, self_efficacy],
            _unless_quit(np.moveaxis(network.outcome, 3, -1), tables.outcome_after_quitting),
        ),
        _cpd(level, [goal, outcome], np.eye(len(states.LEVELS))[states.LEVEL_OF]),
        _cpd(next_capacity, [profile, level, capacity], network.growth),
        _cpd(next_self_efficacy, [*kind_of_week, self_efficacy], network.confidence),
        _cpd(answer, [has_quit, next_self_efficacy], _unless_quit(tables.report, silence)),
        _cpd(
            quits,
            [has_quit, *kind_of_week, next_self_efficacy],
            _unless_quit(tables.quitting[:, states.HAS_GOAL], np.array([0.0, 1.0])),
        ),
    ]


def _unless_quit(table: np.ndarray, after_quitting: np.ndarray) -> np.ndarray:
    return np.stack(np.broadcast_arrays(table, after_quitting))


def _cpd(child: str, parents: list[str], table: np.ndarray) -> TabularCPD:
    *parent_sizes, size = table.shape
    return TabularCPD(child, size, table.reshape(-1, size).T, parents or None, parent_sizes or None)
