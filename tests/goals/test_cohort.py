import numpy as np
import pytest

from benchmarks.goals import history_of, lead, learn_from_earlier_cohort, load_simulator
from pulsepath.goals.policy import decide
from pulsepath.goals.priors import prior_tables
from tests.goals.histories import SETTINGS, history


@pytest.fixture(scope="module")
def simulator(shared):
    return load_simulator(shared)


@pytest.fixture(scope="module")
def learned(simulator):
    return learn_from_earlier_cohort(simulator, "default")


def score(simulator, world, tables, size=1000):
    return np.array(simulator.score(lead(simulator, world, size, seed=1, tables=tables)[1]))


def test_the_learned_network_beats_the_best_table_of_last_week_alone(simulator, learned):
    assert (score(simulator, "default", learned, size=3000) > [457, 0.67]).all()


@pytest.mark.parametrize("world", ["frailer", "fitter"])
def test_it_beats_the_rule_table_in_other_worlds(simulator, world):
    tables = learn_from_earlier_cohort(simulator, world)
    assert (score(simulator, world, tables) > score(simulator, world, None)).all()


def test_it_beats_the_rule_table_on_priors_alone(simulator):
    assert (score(simulator, "default", prior_tables()) > score(simulator, "default", None)).all()


def test_the_learned_chance_of_meeting_a_goal_is_calibrated(simulator, learned):
    goals, weeks = lead(simulator, "default", 6000, seed=2, n_weeks=7)
    chances = decide(history_of(goals[:-1], weeks[:-1]), learned, SETTINGS).chance_to_meet
    stated, met = chances[np.arange(6000), goals[-1] // 120 - 1], weeks[-1].met_minutes >= goals[-1]
    for alike in np.array_split(np.argsort(stated), 5):
        assert stated[alike].mean() == pytest.approx(met[alike].mean(), abs=0.06)


def test_illness_still_explains_away_a_missed_week_after_learning(learned):
    good = [(120, 140, 3), (240, 270, 3)]
    people = history([*good, (360, 90, None, "illness")], [*good, (360, 90, None)])
    ill, well = decide(people, learned, SETTINGS).self_efficacy
    assert ill > well + 0.05


def test_our_rule_table_is_the_simulators(simulator):
    goals, weeks = lead(simulator, "default", 1000, seed=3, n_weeks=9)
    assert (decide(history_of(goals[:-1], weeks[:-1]), prior_tables(), SETTINGS).rule_goal == goals[-1]).all()
