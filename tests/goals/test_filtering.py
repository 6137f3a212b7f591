import numpy as np
import pytest
from pgmpy.inference import VariableElimination

from pulsepath.goals.filtering import filter_beliefs
from pulsepath.goals.graph import query, unroll
from pulsepath.goals.history import observe
from pulsepath.goals.network import Network
from pulsepath.goals.priors import prior_tables
from tests.goals.histories import SETTINGS, decisions_for, history, random_people, shaken_tables

GOOD_WEEKS = [(120, 150, 3), (240, 280, 3), (360, 400, 3)]


def test_filtering_equals_variable_elimination_on_the_unrolled_network():
    rng = np.random.default_rng(0)
    tables = shaken_tables(rng, spread=1)
    fading = [(120, 130, 3), (240, 0, None), (240, None, None), (240, None, None)]
    people = [weeks for weeks in random_people(rng, 25, most_weeks=6) if weeks] + [fading, [*fading, (240, 90, 2)]]
    evidence, _ = observe(history(*people), SETTINGS)
    belief = filter_beliefs(Network(tables), evidence)

    inference = VariableElimination(unroll(tables, weeks=6))
    for person in range(len(people)):
        still_active = query(inference, evidence, person)[0].ravel()
        assert belief.active[person] == pytest.approx(still_active.sum(), abs=1e-9)
        assert belief.hidden[person] == pytest.approx(still_active / still_active.sum(), abs=1e-9)


def test_pgmpy_refuses_a_table_that_is_not_a_distribution():
    tables = prior_tables()
    with pytest.raises(ValueError, match="Q_0"):
        unroll(tables._replace(report=tables.report * 1.1), weeks=1)


@pytest.mark.parametrize("answer", [None, 2.5])
@pytest.mark.parametrize("met_minutes", [0, 100, 250, 340])
def test_a_missed_week_lowers_self_efficacy_less_when_illness_was_reported(met_minutes, answer):
    missed = (360, met_minutes, answer)
    decisions = decisions_for(GOOD_WEEKS, [*GOOD_WEEKS, (*missed, "illness")], [*GOOD_WEEKS, missed])
    before, ill, well = decisions.belief.self_efficacy
    assert well + 0.05 < ill < before


def test_the_estimate_remembers_earlier_weeks():
    last = (240, 250, 2.5)
    decisions = decisions_for([(240, 300, 4)] * 3 + [last], [(240, 100, 1)] * 3 + [last])
    confident, doubtful = decisions.belief.self_efficacy
    assert confident > doubtful + 0.5


def test_a_partly_observed_week_is_a_lower_bound_and_not_a_failure():
    weeks = (360, 100, None), (360, 100, None, "partial"), (360, 400, None)
    missed, partly_seen, met = decisions_for(*([*GOOD_WEEKS, week] for week in weeks)).chance_to_meet[:, 2]
    assert missed + 0.1 < partly_seen < met


def test_an_outage_is_no_sign_of_quitting():
    down, unworn = (360, None, None, "partial"), (360, None, None)
    during_outage, silent = decisions_for(GOOD_WEEKS + [down] * 2, GOOD_WEEKS + [unworn] * 2).belief.active
    assert during_outage > 0.6 > 0.3 > silent


def test_someone_silent_for_years_is_taken_to_have_quit_until_they_return():
    silence = [(120, None, None)] * 400
    belief = decisions_for(silence, [*silence, (120, 130, 3)], most_weeks=500).belief
    assert belief.active[0] < 0.001
    assert belief.active[1] > 0.95
    assert np.isfinite(belief.self_efficacy).all()
