import numpy as np
import pytest

from benchmarks.goals import lead, learn_from_earlier_cohort, load_simulator
from pulsepath.goals.priors import prior_tables
from tests.goals.histories import decisions_for


@pytest.fixture(scope="module")
def simulator(shared):
    return load_simulator(shared)


@pytest.fixture(scope="module")
def learned(simulator):
    return learn_from_earlier_cohort(simulator, "default")


@pytest.fixture(scope="module")
def course(simulator, learned):
    return lead(simulator, "default", 4000, seed=1, tables=learned)


def score(simulator, world, tables, size=1000):
    return np.array(simulator.score(lead(simulator, world, size, seed=1, tables=tables).weeks))


def test_the_learned_network_beats_the_best_table_of_last_week_alone(simulator, course):
    assert (np.array(simulator.score(course.weeks)) > [457, 0.67]).all()


def test_the_learned_chance_of_meeting_a_goal_is_calibrated(course):
    sampling_error = 0.01  # of so small a cohort; the benchmark has 50,000
    assert np.abs(course.calibration_errors()).max() < 0.03 + sampling_error


@pytest.mark.parametrize("world", ["frailer", "fitter"])
def test_it_beats_the_rule_table_in_other_worlds(simulator, world):
    tables = learn_from_earlier_cohort(simulator, world)
    assert (score(simulator, world, tables) > score(simulator, world, None)).all()


def test_it_beats_the_rule_table_on_priors_alone(simulator):
    assert (score(simulator, "default", prior_tables()) > score(simulator, "default", None)).all()


def test_illness_still_explains_away_a_missed_week_after_learning(learned):
    good = [(120, 140, 3), (240, 270, 3)]
    decisions = decisions_for([*good, (360, 90, None, "illness")], [*good, (360, 90, None)], tables=learned)
    ill, well = decisions.belief.self_efficacy
    assert ill > well + 0.05


def test_our_rule_table_is_the_simulators(simulator):
    course = lead(simulator, "default", 1000, seed=3, n_weeks=8)
    assert (course.decide(prior_tables()).rule_goal == simulator.rule_table(course.goals[-1], course.weeks[-1])).all()
