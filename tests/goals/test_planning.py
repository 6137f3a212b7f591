import numpy as np
import pytest

from pulsepath.config.goals import GoalSettings
from pulsepath.goals import states
from pulsepath.goals.filtering import filter_beliefs
from pulsepath.goals.graph import unroll
from pulsepath.goals.history import observe
from pulsepath.goals.network import N_HIDDEN, Network
from pulsepath.goals.planning import Planner, week_weights
from pulsepath.goals.priors import prior_tables
from pulsepath.goals.states import Outcome
from tests.goals.histories import SETTINGS, history, random_people, shaken_tables

PROFILE = 2


class ExhaustiveSearch:
    """Tries every goal after every sequence of observations, with the tables as pgmpy holds them."""

    def __init__(self, tables):
        cpd = {cpd.variable: cpd.values for cpd in unroll(tables, weeks=1).get_cpds()}
        outcome = np.einsum("e,ogecs->geocs", cpd["EXT_0"], cpd["OUTCOME_0"][:, 0, PROFILE])
        worth = [0 if np.isnan(level) else (min(level, 5) / 5 + (level >= 5)) / 2 for level in states.LEVELS]
        self.utility = np.einsum("geocs,lgo,l->gcs", outcome, cpd["LEVEL_0"], worth).reshape(-1, N_HIDDEN)
        self.moves = np.einsum(
            "geocs,lgo,dlc,tgeos,qt,geot->geocsqdt",
            outcome,
            cpd["LEVEL_0"],
            cpd["CAPACITY_1"][:, PROFILE],
            cpd["SE_1"][:, PROFILE],
            cpd["Q_0"][:, 0],
            cpd["QUIT_1"][0, 0, PROFILE],
            optimize=True,
        ).reshape(*outcome.shape[:3], N_HIDDEN, -1, N_HIDDEN)
        self.moves = self.moves[..., self.moves.any(axis=(0, 1, 2, 3, 5)), :]

    def value(self, beliefs, goal, weights):
        total = weights[0] * beliefs @ self.utility[goal]
        for ill, outcome in np.ndindex(2, len(Outcome)) if len(weights) > 1 else ():
            after = np.tensordot(beliefs, self.moves[goal, ill, outcome], axes=1)
            options = {goal}
            if ill and outcome < Outcome.JUST_MET:
                options = {max(goal - 1, 0)}
            elif ill or outcome < Outcome.JUST_MET:
                options.add(max(goal - 1, 0))
            elif outcome != Outcome.NO_DATA:
                options.add(min(goal + 1, 4))
            total += np.max([self.value(after, option, weights[1:]) for option in options], axis=0).sum(axis=-1)
        return total


def planned_and_searched(tables, beliefs, weights):
    everything = np.ones((len(beliefs), 5), bool)
    planned = Planner(Network(tables), PROFILE).expected_utility(beliefs, everything, np.array(weights))
    search = ExhaustiveSearch(tables)
    return planned, np.column_stack([search.value(beliefs, goal, weights) for goal in range(5)]) / sum(weights)


@pytest.mark.parametrize("weights", [[1], [1, 1], [0.05, 1]])
def test_planning_equals_exhaustive_search_for_any_belief(weights):
    rng = np.random.default_rng(1)
    planned, searched = planned_and_searched(shaken_tables(rng, 1), rng.dirichlet([0.1] * N_HIDDEN, 300), weights)
    assert planned == pytest.approx(searched, abs=1e-12)


@pytest.mark.parametrize("weights", [[0.3, 0.05, 1], [0.05, 0.5, 1, 1]])
def test_longer_plans_equal_exhaustive_search_when_the_hidden_state_can_be_followed(weights):
    tables = shaken_tables(np.random.default_rng(2), 2)
    certain = {
        name: np.eye(table.shape[-1])[table.argmax(axis=-1)]
        for name, table in (("growth", tables.growth), ("confidence", tables.confidence))
    }
    tables = tables._replace(**certain, report=np.eye(states.UNANSWERED + 1)[[states.UNANSWERED] * 4])
    planned, searched = planned_and_searched(tables, np.eye(N_HIDDEN)[10::9], weights)
    assert planned == pytest.approx(searched, abs=1e-12)


def test_otherwise_longer_plans_are_slightly_optimistic_and_choose_as_exhaustive_search_does():
    evidence, _ = observe(history(*random_people(np.random.default_rng(3), 60, most_weeks=8)), SETTINGS)
    beliefs = filter_beliefs(Network(prior_tables()), evidence).hidden
    planned, searched = planned_and_searched(prior_tables(), beliefs, [1, 1, 1])
    assert (planned >= searched - 1e-12).all()
    assert (planned < searched + 0.01).all()
    assert (planned.argmax(axis=1) == searched.argmax(axis=1)).all()


@pytest.mark.parametrize(
    ("week", "weights"),
    [(1, [0.01] * 6 + [1] * 4), (6, [0.01, 1, 1, 1, 1]), (10, [1] * 4), (11, [1] * 8), (500, [1] * 8)],
)
def test_the_horizon_is_the_end_of_the_programme_and_then_rolls(week, weights):
    assert week_weights(week, GoalSettings(programme_weeks=10)).tolist() == weights
