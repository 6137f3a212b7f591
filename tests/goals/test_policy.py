import numpy as np
import pytest

from pulsepath.config.goals import GoalSettings
from pulsepath.goals.reasons import explain
from tests.goals.histories import SETTINGS, decisions_for, history, random_people, shaken_tables

RULES = GoalSettings(policy="rules")
CASES = [
    ((360, 360, 2.5), {}, 480, "high (2.50 of 4)"),
    ((360, 360, 2.49), {}, 360, "low (2.49 of 4)"),
    ((360, 359.9, 2.5), {}, 360, "missed (359 of 360)"),
    ((360, 0, 1), {}, 240, "missed (0 of 360)"),
    ((360, 500, None), {}, 360, "no answers"),
    ((360, 100, None), {}, 360, "no answers"),
    ((360, None, 1), {}, 360, "not a failure"),
    ((360, 100, 1, "partial"), {}, 360, "at least 100 of 360"),
    ((360, 360, 4, "partial"), {}, 480, "met (360 of 360)"),
    ((600, 900, 4), {}, 600, "target"),
    ((120, 0, 1), {}, 120, "no smaller goal"),
    ((360, 400, 4, "illness"), {}, 360, "does not rise straight after illness"),
    ((600, 160, 4, "illness"), {}, 480, "comes down after an illness"),
    ((360, 400, 4, "weather"), {}, 480, "obstacle was reported"),
    ((360, 400, 4), {"unrecognised": [True]}, 360, "waiting for a person"),
    ((360, 400, 4, "partial"), {"implausible": [True]}, 360, "cannot be true"),
    ((None, 2000, 4), {}, 120, "first goal"),
    ((None, 2000, 4), {"baseline": [479.0]}, 360, "479 or more"),
    ((None, 2000, 4, "illness"), {"baseline": [2000.0]}, 120, "recent report"),
    ((300, 300, 4), {}, 360, "met (300 of 300)"),
    ((300, 299, 4), {}, 240, "steps of 120"),
    ((300, None, 4), {}, 300, "not a failure"),
    ((1000, 1000, 4), {}, 600, "from 120 to 600"),
    ((50, 20, 1), {}, 50, "no smaller goal"),
    ((50, 60, 4), {}, 120, "from 120 to 600"),
    ((600, 700, 4), {"max_met_minutes": [300.0]}, 300, "override limits"),
    ((300, 310, 2), {"max_met_minutes": [300.0]}, 300, "override limits"),
    ((300, 100, 1), {"max_met_minutes": [300.0]}, 240, "Down to 240"),
    ((600, None, None, "partial"), {"was_paused": [True], "paused_weeks": [3]}, 240, "each week of the pause"),
    ((600, None, None, "partial"), {"was_paused": [True], "paused_weeks": [30]}, 120, "each week of the pause"),
]


@pytest.mark.parametrize(("last_week", "circumstances", "goal", "grounds"), CASES)
def test_the_rule_table_within_the_guard_rails(last_week, circumstances, goal, grounds):
    decisions = decisions_for([last_week], settings=RULES, **circumstances)
    assert decisions.goal[0] == goal
    assert grounds in explain(decisions, RULES)[0]


@pytest.mark.parametrize("seed", range(3))
def test_the_guard_rails_hold_for_any_history_circumstances_and_tables(seed):
    rng, size, settings = np.random.default_rng(seed), 1500, GoalSettings(policy="split")
    people = random_people(rng, size, most_weeks=8)
    was_paused = rng.random(size) < 0.15
    decisions = decisions_for(
        *people,
        tables=shaken_tables(rng, spread=2 * seed),
        settings=settings,
        unrecognised=rng.random(size) < 0.1,
        was_paused=was_paused,
        paused_weeks=was_paused * rng.integers(4, size=size),
        baseline=rng.choice([np.nan, 0, 250, 6000], size),
        max_met_minutes=rng.choice([np.nan] * 8 + [50, 240, 300, 900], size),
        coin=rng.random(size),
    )
    moves, now = set(), decisions.circumstances
    for n, (weeks, goal, reason) in enumerate(zip(people, decisions.goal, explain(decisions, settings), strict=True)):
        previous, done, _, *marks = weeks[-1] if weeks else (None, None, None)
        assert goal in (120, 240, 360, 480, 600, previous, now.max_met_minutes[n], decisions.leeway.ceiling[n])
        assert 0 < goal <= np.fmin(600, now.max_met_minutes[n])
        assert f" {goal} MET-minutes" in reason
        assert "nan" not in reason
        assert any(week[2] for week in weeks) or "efficacy" not in reason
        if not previous:
            assert goal <= (120 if previous == 0 else np.fmax(120, now.baseline[n]))
            continue
        met = done is not None and done >= previous
        missed = done is not None and done < previous and "partial" not in marks
        assert goal <= previous + 120 * (met and "illness" not in marks and not now.on_hold[n])
        if missed and "illness" in marks:
            assert goal < previous or goal <= 120
        if goal != now.max_met_minutes[n] and not now.paused_weeks[n]:
            assert goal >= min(previous, 600) - 120
            if not (met or missed or "illness" in marks or decisions.last_week.ends_a_break[n]):
                assert goal == min(previous, 600)
        moves.add(np.sign(goal - previous))
    assert moves == {-1, 0, 1}


def test_the_network_takes_the_option_of_highest_expected_utility():
    decisions = decisions_for(*random_people(np.random.default_rng(5), 200, 20))
    chosen = decisions.expected_utility[np.arange(200), (decisions.goal - 1) // 120]
    last = decisions.last_week
    ordinary = (decisions.belief.active > 0.5) & ~(last.met_minutes >= 1.5 * last.goal)
    assert (chosen == np.nanmax(decisions.expected_utility, axis=1))[ordinary].all()


def test_someone_far_beyond_their_goal_is_not_held_back():
    assert decisions_for([(120, 404, None), (240, 620, None), (360, 980, None)]).goal.tolist() == [480]


def test_someone_who_has_stopped_is_not_left_at_a_high_goal():
    assert decisions_for([(600, 2000, None)] * 4 + [(600, 0, None)] * 2).goal.tolist() == [480]


def test_the_same_last_week_leads_to_different_goals_after_different_pasts():
    last = (360, 380, 3)
    decisions = decisions_for([(360, 700, 4)] * 4 + [last], [(360, 200, 2)] * 4 + [last])
    assert decisions.rule_goal.tolist() == [480, 480]
    assert decisions.goal.tolist() == [480, 360]
    assert "surer way to 600" in explain(decisions, SETTINGS)[1]


def test_an_unworn_device_or_an_outage_keeps_the_goal_but_a_long_break_may_lower_it():
    shaky, unworn, down = [(480, 200, 1.5)] * 3, (480, None, None), (480, None, None, "partial")
    assert decisions_for([*shaky, unworn], shaky + [down] * 6, shaky + [unworn] * 4).goal.tolist() == [480, 480, 360]


def test_only_the_latest_weeks_are_read_but_the_profile_is_from_the_first():
    recent = [(480, 500, 3)] * 10
    people = [(120, 0, 1)] * 9 + recent, [(600, 700, 4)] * 9 + recent
    assert history(*people, most_weeks=10).met_minutes.tolist() == [[500] * 10] * 2
    decisions = decisions_for(*people, most_weeks=10)
    assert decisions.programme_week.tolist() == [20, 20]
    assert decisions.profiles.similarity == pytest.approx([2.5 / 16, 13.5 / 16])
