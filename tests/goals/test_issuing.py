import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.goals import lead, load_simulator
from pulsepath.errors import CheckError, ConfigError
from pulsepath.goals import graph, issuing, policy
from pulsepath.goals.filtering import filter_beliefs
from pulsepath.goals.history import observe
from pulsepath.goals.learning import learn
from pulsepath.goals.policy import decide
from pulsepath.goals.priors import prior_tables
from pulsepath.lake.manifest import latest
from pulsepath.outputs.exports import rewrite_exports
from tests.goals.apps import RULES, App, day_of_exercise, on
from tests.goals.histories import SETTINGS


@pytest.fixture
def app(tmp_path):
    return App(tmp_path, RULES)


def test_a_first_goal_is_the_highest_that_the_latest_two_observed_weeks_would_have_met(app):
    app.did("long ago", 0, 900).did("long ago", 19, 1500).did("two", 17, 900).did("two", 18, 250).did("two", 19, 900)
    app.enrolled("before", programme_start=on(20)).did("before", 18, 500).did("before", 19, 700).run(on(19, 7))
    assert app.goals(20) == {"long ago": 120, "two": 240, "before": 480}
    assert app.goals(20, "programme_week") == {"long ago": 21, "two": 4, "before": 1}
    assert app.goals(20, "expected_utility_up") == dict.fromkeys(app.goals(20))


def test_an_issued_goal_survives_late_data_and_new_settings_and_the_next_one_learns_of_them(app):
    app.shown("u", 0, 240).did("u", 0, 100, 2).run(on(0, 7))
    issued = app.rows("FROM goals")
    assert app.goals(1) == {"u": 120}

    app.did("u", 0, 400, 4, weekday=5).run(on(0, 7))
    app.configure("[goals]\nworkouts_per_week = 3")
    assert app.run(on(1, 2)).rows("FROM goals") == issued

    app.did("u", 1, 130).run(on(1, 7))
    assert app.goals(2, "profile_similarity") == {"u": pytest.approx((100 / 480 + 2 / 3 + 370 / 480) / 3, abs=1e-6)}


def test_a_missed_sunday_is_made_good_without_the_unfinished_week_and_with_workouts_still_ahead(tmp_path):
    punctual, late = (App(tmp_path / name) for name in ("punctual", "late"))
    for app in punctual, late:
        app.enrolled("u", training_days=[2, 4, 6]).shown("u", 0, 120).did("u", 0, 400, 4)
    punctual.run(on(0, 7))
    late.did("u", 1, 5, 1).run(on(1, 3))
    figures = "SELECT * EXCLUDE (workouts, issued_on) FROM goals"
    assert late.rows(figures) == punctual.rows(figures)
    assert punctual.rows("SELECT day FROM workouts") == [(on(1, 2),), (on(1, 6),)]
    assert late.rows("SELECT day FROM workouts") == [(on(1, 4),), (on(1, 6),)]


def test_newcomers_start_in_mid_week_or_when_their_programme_does(app):
    app.enrolled("friday", programme_start=on(0, 5)).enrolled("later", programme_start=on(1)).enrolled("never")
    app.did("walker", 0, 50).did("later", 0, 50).shown("moved in", -1, 480).did("moved in", 0, 50).run(on(0, 2))
    assert app.goals(0) == {"friday": 120, "walker": 120, "moved in": 480}
    assert app.goals(0, "workouts[1].day") == {"friday": on(0, 5), "walker": on(0, 3), "moved in": on(0, 3)}
    assert app.run(on(0, 7)).goals(1, "programme_week") == {"friday": 2, "walker": 2, "moved in": 2, "later": 1}


def test_the_goal_that_was_shown_overrides_the_one_issued(app):
    app.did("ours", 0, 10).did("theirs", 0, 10).run(on(0, 7))
    app.shown("theirs", 1, 300).did("ours", 1, 330, 4).did("theirs", 1, 330, 4).run(on(1, 7))
    assert app.goals(1) == {"ours": 120, "theirs": 120}
    assert app.goals(2) == {"ours": 240, "theirs": 360}
    progress = (
        "SELECT goal_source, progress, goal_met FROM activity_weekly WHERE week_start >= ? ORDER BY user_id, week_start"
    )
    coming = ("issued", None, None)
    assert app.rows(progress, [on(1)]) == [("issued", 2.75, True), coming, ("given", 1.1, True), coming]


def test_illness_bars_a_rise_even_if_reported_since_the_week_ended(app):
    factors = {
        "flu": (on(0, 3), "Flu"),
        "rain": (on(0, 3), " Rain"),
        "since": (on(1), "illness"),
        "old": (on(-1), "flu"),
    }
    for user, (day, factor) in factors.items():
        app.shown(user, 0, 240).did(user, 0, 300, 4).reported(user, day, factor)
    assert app.run(on(1)).goals(1) == {"flu": 240, "rain": 360, "since": 240, "old": 360}


def test_the_long_inactive_get_no_goal_until_they_return(app):
    app.shown("u", 0, 360).did("u", 0, 400, 4, weekday=7)
    assert app.run(on(3, 7)).goals(4) == {"u": 360}
    assert app.run(on(4, 7)).goals(5) == {}
    assert app.did("u", 9, 500, 4).run(on(9, 2)).goals(9) == {"u": 360}


def test_after_weeks_without_a_run_the_standing_goal_moves_one_step(app):
    app.did("u", 0, 10).run(on(0, 7))
    app.did("u", 2, 900, 4).did("u", 3, 900, 4).run(on(3, 7))
    assert app.rows("SELECT week_start, goal_met_minutes FROM goals ORDER BY 1") == [(on(1), 120), (on(4), 240)]
    assert app.rows("SELECT goal_source FROM activity_weekly WHERE week_start = ?", [on(3)]) == [("standing",)]


def test_backfills_and_runs_for_earlier_weeks_issue_nothing(app):
    app.did("u", 0, 10).run(on(1, 7), backfill_from=on(0))
    assert app.rows("FROM goals") == []
    app.run(on(1, 7)).run(on(0, 7))
    assert app.rows("SELECT week_start FROM goals") == [(on(2),)]


def test_zeros_from_a_tracker_that_has_stopped_counting_steps_are_not_a_miss(app):
    for user, steps in ("unworn", None), ("resting", 2000):
        for weekday in range(1, 8):
            app.add("activity_daily", **day_of_exercise(user, on(0, weekday), 60), steps=7000)
            app.add("activity_daily", **day_of_exercise(user, on(1, weekday), 0), steps=steps)
        app.shown(user, 1, 360)
    assert app.run(on(1, 7)).goals(2, "previous_outcome") == {"unworn": "unknown", "resting": "missed"}
    assert app.goals(2, "previous_met_minutes") == {"unworn": None, "resting": 0}


def test_this_weeks_goals_hold_until_next_weeks_are_issued(app):
    app.did("u", 0, 10).run(on(0, 3)).run(on(0, 7), backfill_from=on(0, 7))
    assert app.current("week_start") == {"u": on(0)}
    assert app.run(on(0, 7)).current("week_start") == {"u": on(1)}


def test_great_expectations_stops_a_policy_that_breaks_a_guard_rail(tmp_path, monkeypatch):
    goals = {"a first": 240, "b leap": 480, "c missed": 360, "d unknown": 360, "e ill": 360, "f held": 360}
    goals |= {"g ill, missed": 240, "h limited": 360}
    monkeypatch.setattr(issuing, "decide", lambda *inputs: replace(decide(*inputs), goal=np.array([*goals.values()])))
    app = App(tmp_path, RULES, checks=True).did("a first", -1, 10).did("a first", 0, 10).did("d unknown", -1, 10)
    for user in list(goals)[1:]:
        app.shown(user, 0, 240)
        if user != "d unknown":
            app.did(user, 0, 100 if "missed" in user else 400)
    app.reported("e ill", on(0), "flu").reported("f held", on(0), "rash").reported("g ill, missed", on(0), "flu")
    with pytest.raises(CheckError) as caught:
        app.told("h limited", on(0), "limit", max_met_minutes=240).run(on(0, 7))
    broken = {"already meets": 1, "brings it down": 1, "unrecognised report": 4, "with a miss": 1, "beyond a limit": 1}
    for rule, rows in broken.items():
        assert f"{rule}': broken by {rows} row(s)" in str(caught.value)


def test_pgmpy_stops_a_run_whose_beliefs_are_wrong(tmp_path, monkeypatch):
    def ignoring_answers(network, evidence):
        return filter_beliefs(network, replace(evidence, answer=0 * evidence.answer))

    monkeypatch.setattr(policy, "filter_beliefs", ignoring_answers)
    with pytest.raises(CheckError, match="pgmpy arrives at the same beliefs"):
        App(tmp_path, RULES, checks=True, pgmpy=True).shown("u", 0, 240).did("u", 0, 300, 4).run(on(0, 7))


def test_the_exports_hold_the_current_goals_with_ids_as_typed_and_a_network_that_pgmpy_reads(tmp_path):
    from pgmpy.readwrite import XMLBIFReader

    app, users = App(tmp_path, RULES, pgmpy=True), ["007", '=SUM("A1")\n']
    app.did(users[0], 0, 10).did(users[1], 0, 10).run(on(0, 3)).run(on(0, 7))
    rewrite_exports(app.config, app.store, latest(app.store))
    goals = [json.loads(line) for line in app.store.read("exports/goals/goals.jsonl").splitlines()]
    assert [(goal["user_id"], goal["week_start"]) for goal in goals] == [(user, "2026-01-12") for user in users]
    walk = {"day": "2026-01-15", "met_minutes": 60, "walking_minutes": 15, "running_minutes": None}
    assert goals[0]["workouts"][1] == walk

    read = XMLBIFReader(string=app.store.read("exports/goals/network/network.xml").decode()).get_model()
    for ours in graph.unroll(prior_tables(), weeks=1).get_cpds():
        theirs = read.get_cpds(ours.variable)
        assert (theirs.variables, theirs.state_names) == (ours.variables, ours.state_names)
        assert np.allclose(theirs.values, ours.values)


def test_a_team_can_replace_the_participants_text(tmp_path):
    words = 'first = "Hola."\nplan = "{minutes} min:"\nwalk = "{day} {walk}\'"\nclosing = ""\n'
    app = App(tmp_path, f"{RULES}[goals.messages]\n{words}days = {list('LMXJVSD')}").did("u", 0, 10).run(on(0, 7))
    assert app.current("message") == {"u": "Hola. 30 min: L 15' J 15'"}
    with pytest.raises(ConfigError, match="is unknown here"):
        app.configure('[goals.messages]\nplan = "{name}, walk!"')


def cohort_lake(folder, config, course):
    app = App(folder, config, pgmpy=True)
    for number, (goals, week) in enumerate(zip(course.goals, course.weeks, strict=True)):
        for person, goal in enumerate(goals):
            user, answer = f"{person:03}", np.nan_to_num(week.self_efficacy[person])
            app.shown(user, number, goal).did(user, number, week.met_minutes[person], answer)
            if week.reported_ill[person]:
                app.reported(user, on(number), "illness")
    return app.run(on(len(course.weeks) - 1, 7))


def test_the_pipeline_learns_and_decides_as_the_policy_scored_on_the_cohort(tmp_path, shared, monkeypatch):
    monkeypatch.setattr(issuing, "PEOPLE_AT_ONCE", 64)
    course = lead(load_simulator(shared), "default", 150, seed=0, n_weeks=9)
    expected = course.decide(learn(observe(course.history(), SETTINGS)[0], prior_tables()))
    app = cohort_lake(tmp_path, "", course)
    goals, estimates = np.transpose(
        app.rows("SELECT goal_met_minutes, self_efficacy_estimate FROM goals ORDER BY user_id")
    )
    assert goals.tolist() == expected.goal.tolist()
    assert estimates == pytest.approx(expected.belief.self_efficacy, abs=1e-6)
    assert app.rows("SELECT beliefs_checked, largest_difference FROM goal_network") == [(3, 0)]


def test_the_sample_the_split_and_the_goals_do_not_depend_on_the_shards(tmp_path, shared):
    course = lead(load_simulator(shared), "default", 200, seed=1, n_weeks=4)
    settings = '[goals]\nlearning_users = 25\npolicy = "split"\nrules_share = 0.25'
    one, three = (cohort_lake(tmp_path / str(n), f"shards = {n}\n{settings}", course) for n in (1, 3))
    assert "100 week(s) of 25 user(s)" in three.notes[0]
    for table in "goal_model", "goals":
        assert one.rows(f"FROM {table} ORDER BY ALL") == three.rows(f"FROM {table} ORDER BY ALL")

    arms = one.goals(4, "assigned_policy")
    assert 35 < list(arms.values()).count("rules") < 65
    assert one.run(on(4, 7)).goals(5, "assigned_policy") == arms == one.goals(4, "policy")
    chosen = "if(policy = 'rules', rule_goal_met_minutes, network_goal_met_minutes) = goal_met_minutes"
    assert one.rows(f"SELECT bool_and({chosen}) FROM goals WHERE NOT previous_illness") == [(True,)]
