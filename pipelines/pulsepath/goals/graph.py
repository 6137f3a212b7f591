"""The network as a pgmpy model, which states its structure, validates its tables and checks our beliefs.

pgmpy has no decision or utility nodes: GOAL is a root that is always observed, and utility is a function of LEVEL.
"""

import warnings

import numpy as np

from pulsepath.goals import states
from pulsepath.goals.filtering import Belief
from pulsepath.goals.history import Evidence
from pulsepath.goals.network import Network
from pulsepath.goals.tables import Tables, normalised

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about its own use of its own names
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.readwrite import XMLBIFWriter

_NO_AND_YES = ["no", "yes"]
_OUTCOMES = [outcome.name.lower() for outcome in states.Outcome]
_STATES = {
    "PROFILE": [*states.PROFILES, "none"],
    "GOAL": [*(f"step_{goal}" for goal in states.GOALS), "none"],
    "EXT": _NO_AND_YES,
    "OUTCOME": _OUTCOMES,
    "LEVEL": [*(f"percent_of_step_{100 * level:.0f}" for level in states.LEVELS[:-1]), "unknown"],
    "CAPACITY": [f"percent_of_step_{100 * capacity:.0f}" for capacity in states.CAPACITIES],
    "SE": [f"level_{level:.0f}" for level in states.SELF_EFFICACIES],
    "Q": [*(f"band_{band + 1}" for band in range(states.UNANSWERED)), "unanswered"],
    "QUIT": _NO_AND_YES,
    "SEEN": _OUTCOMES,
    "FITS": _NO_AND_YES,
}


def as_xmlbif(tables: Tables) -> str:
    """One week, in a format that most tools for Bayesian networks read."""
    return str(XMLBIFWriter(unroll(tables, weeks=1)))


def largest_difference(tables: Tables, evidence: Evidence, belief: Belief) -> float:
    """Between `belief` and what variable elimination on the unrolled network makes of the same evidence."""
    inference = VariableElimination(unroll(tables, int(evidence.length.max())))
    theirs = np.array([query(inference, evidence, person)[0].ravel() for person in range(len(evidence.length))])
    return float(np.abs(theirs - belief.hidden * belief.active[:, None]).max())


def query(inference: VariableElimination, evidence: Evidence, person: int) -> np.ndarray:
    """The joint belief about quitting, capacity and self-efficacy, in that order of axes."""
    weeks, observed = int(evidence.length[person]), dict[str, str]()
    for week in range(weeks):
        columns = {"PROFILE": evidence.profile, "GOAL": evidence.goal, "EXT": evidence.external, "Q": evidence.answer}
        if evidence.partial[person, week]:
            columns |= {"SEEN": evidence.outcome, "FITS": evidence.partial}
        else:
            columns |= {"OUTCOME": evidence.outcome}
        observed |= {f"{node}_{week}": _STATES[node][column[person, week]] for node, column in columns.items()}
    wanted = [f"{node}_{weeks}" for node in ("QUIT", "CAPACITY", "SE")]
    joint = inference.query(wanted, observed, show_progress=False)
    return joint.values.transpose([joint.variables.index(node) for node in wanted])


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
        # Of a partly observed week we know only what was SEEN, and that the outcome FITS it by being no lower.
        _cpd(f"SEEN_{week}", [], normalised(np.ones(len(states.Outcome)))),
        _cpd(f"FITS_{week}", [f"SEEN_{week}", outcome], np.eye(2)[states.COULD_BE[1].astype(int)]),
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
    names = {node: _STATES[node.rpartition("_")[0]] for node in (child, *parents)}
    return TabularCPD(child, size, table.reshape(-1, size).T, parents or None, parent_sizes or None, names)
