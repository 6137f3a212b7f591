import numpy as np
import pytest

from pulsepath.config.goals import GoalSettings
from pulsepath.goals.policy import decide
from pulsepath.goals.priors import prior_tables
from pulsepath.goals.reasons import explain
from tests.goals.histories import SETTINGS, history, random_people, shaken_tables

RULES = GoalSettings(policy="rules")


@pytest.mark.parametrize(
    ("last_week", "rule_goal", "goal", "grounds"),
    [
        ((360, 360, 2.5), 480, 480, "high (2.50 of 4)"),
        ((360, 360, 2.49), 360, 360, "low (2.49 of 4)"),
        ((360, 359.9, 2.5), 360, 360, "missed (359 of 360)"),
        ((360, 0, 1), 240, 240, "missed (0 of 360)"),
        ((360, 500, None), 360, 360, "no self-efficacy answers"),
        ((360, 100, None), 360, 360, "no self-efficacy answers"),
        ((360, None, 1), 360, 360, "not a failure"),
        ((600, 900, 4), 600, 600, "target"),
        ((120, 0, 1), 120, 120, "Stay at 120"),
        ((360, 400, 4, "illness"), 480, 360, "does not rise straight after illness"),
        ((360, 400, 4, "weather"), 480, 480, "obstacle was reported"),
        ((None, 2000, 4), 120, 120, "first goal"),
        ((300, 300, 4), 360, 360, "met (300 of 300)"),
        ((300, 299, 4), 240, 240, "steps of 120"),
        ((300, 0, 1), 240, 240, "Down to 240"),
        ((1000, 1000, 4), 600, 600, "from 120 to 600"),
        ((50, 20, 1), 120, 120, "from 120 to 600"),
        ((50, 60, 4), 120, 120, "from 120 to 600"),
    ],
)
def test_the_rule_table_as_the_policy(last_week, rule_goal, goal, grounds):
    decisions = decide(history([last_week]), prior_tables(), RULES)
    assert (decisions.rule_goal[0], decisions.goal[0]) == (rule_goal, goal)
    assert grounds in explain(decisions, RULES)[0]


@pytest.mark.parametrize("settings", [SETTINGS, RULES], ids=["network", "rules"])
@pytest.mark.parametrize("seed", range(3))
def test_the_guard_rails_hold_for_any_history_and_any_tables(settings, seed):
    rng = np.random.default_rng(seed)
    people = random_people(rng, 300, most_weeks=30)
    decisions = decide(history(*people), shaken_tables(rng, spread=2 * seed), settings)
    moves = set()
    for weeks, goal, reason in zip(people, decisions.goal, explain(decisions, settings), strict=True):
        previous, done, _, *factor = weeks[-1] if weeks else (None, None, None)
        assert goal in (120, 240, 360, 480, 600)
        assert f" {goal} MET-minutes" in reason
        assert "nan" not in reason
        if previous is None:
            assert goal == 120
            continue
        assert abs(goal - min(previous, 600)) <= 120
        if done is None or done < previous or factor == ["illness"]:
            assert goal <= max(previous, 120)
        else:
            assert goal > min(previous, 600) - 120
        moves.add(np.sign(goal - previous))
    assert moves == {-1, 0, 1}


def test_the_network_takes_the_option_of_highest_expected_utility():
    decisions = decide(history(*random_people(np.random.default_rng(5), 200, 20)), prior_tables(), SETTINGS)
    chosen = decisions.expected_utility[np.arange(200), decisions.goal // 120 - 1]
    assert (chosen == np.nanmax(decisions.expected_utility, axis=1)).all()


def test_the_same_last_week_leads_to_different_goals_after_different_pasts():
    last = (360, 380, 3)
    thriving, struggling = [(360, 700, 4)] * 4 + [last], [(360, 200, 2)] * 4 + [last]
    decisions = decide(history(thriving, struggling), prior_tables(), SETTINGS)
    assert decisions.rule_goal.tolist() == [480, 480]
    assert decisions.goal.tolist() == [480, 360]
    assert "surer way to 600" in explain(decisions, SETTINGS)[1]


def test_an_unworn_device_keeps_the_goal_but_a_long_break_may_lower_it():
    shaky, unworn = [(480, 200, 1.5)] * 3, (480, None, None)
    decisions = decide(history([*shaky, unworn], shaky + [unworn] * 4), prior_tables(), SETTINGS)
    assert decisions.goal.tolist() == [480, 360]


def test_only_the_latest_weeks_are_read_but_the_profile_is_from_the_first():
    recent = [(480, 500, 3)] * 10
    people = history([(120, 0, 1)] * 9 + recent, [(600, 700, 4)] * 9 + recent, most_weeks=10)
    assert people.met_minutes.tolist() == [[500] * 10] * 2
    decisions = decide(people, prior_tables(), SETTINGS)
    assert decisions.programme_week.tolist() == [20, 20]
    assert decisions.profiles.similarity == pytest.approx([2.5 / 16, 13.5 / 16])
