import json
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from benchmarks.goals import history_of, lead, load_simulator
from pulsepath.errors import CheckError
from pulsepath.goals import issuing
from pulsepath.goals.export import EXPORT, export_goals
from pulsepath.goals.history import observe
from pulsepath.goals.learning import learn
from pulsepath.goals.policy import decide
from pulsepath.goals.priors import prior_tables
from tests.goals.histories import SETTINGS
from tests.sandbox import Sandbox

RULES = '[goals]\npolicy = "rules"\nlearning_users = 0\n'
MONDAY = date(2026, 1, 5)


def on(week, weekday=1):
    return MONDAY + timedelta(weeks=week, days=weekday - 1)


class App(Sandbox):
    """Feeds the goal step what people did, and runs it for a day."""

    def did(self, user, week, met_minutes, answer=None, weekday=2):
        row = {"user_id": user, "day": on(week, weekday)}
        self.put("activity_daily", [{**row, "met_minutes": met_minutes}], append=True)
        return self.put("self_efficacy", [{**row, "answer": answer}] if answer else [], append=True)

    def shown(self, user, week, goal):
        return self.put(
            "goals_given", [{"user_id": user, "week_start": on(week), "goal_met_minutes": goal}], append=True
        )

    def reported(self, user, day, factor):
        return self.put("external_factors", [{"user_id": user, "day": day, "factor": factor}], append=True)

    def enrolled(self, user, **details):
        return self.put("known_users", [{"user_id": user, "is_excluded": False, **details}], append=True)

    def run(self, day, **options):
        return self.build("users", "activity_weekly", "workouts", day=day, **options)

    def goals(self, week, column="goal_met_minutes"):
        return dict(self.rows(f"SELECT user_id, {column} FROM goals WHERE week_start = ?", [on(week)]))


@pytest.fixture
def app(tmp_path):
    return App(tmp_path, RULES, checks=False).put("activity_daily")


def test_months_of_history_without_a_goal_lead_to_one_first_goal(tmp_path):
    app = App(tmp_path).did("u", 0, 900).did("u", 19, 1500, 4).did("no age", 19, None).run(on(19, 7))
    columns = "week_start, user_id, goal_met_minutes, programme_week, previous_goal_met_minutes, expected_utility_up"
    assert app.rows(f"SELECT {columns} FROM goals") == [(on(20), "u", 120, 21, None, None)]
    assert app.rows("SELECT day, met_minutes, walking_minutes, running_minutes FROM workouts") == [
        (on(20, 1), 60, 15, 8),
        (on(20, 4), 60, 15, 8),
    ]
    assert "1 user(s) have heart rate but no age" in app.notes[0]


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
    punctual, late = (App(tmp_path / name, checks=False) for name in ("punctual", "late"))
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


def test_any_factor_but_the_listed_ones_is_illness_even_if_reported_since_the_week_ended(app):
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


@pytest.mark.parametrize(
    ("met_minutes", "factor", "goal", "rule"),
    [
        (400, None, 480, "one step at most"),
        (100, None, 360, "never rises"),
        (None, None, 360, "never rises"),
        (400, "illness", 360, "never rises"),
    ],
)
def test_great_expectations_stops_a_policy_that_breaks_a_guard_rail(
    tmp_path, monkeypatch, met_minutes, factor, goal, rule
):
    monkeypatch.setattr(issuing, "decide", lambda *inputs: replace(decide(*inputs), goal=np.array([goal])))
    app = App(tmp_path, RULES).did("u", -1, 10).shown("u", 0, 240).did("u", 0, met_minutes)
    if factor:
        app.reported("u", on(0, 4), factor)
    with pytest.raises(CheckError, match=rule):
        app.run(on(0, 7))


def test_the_export_holds_the_current_goals_with_ids_as_typed(app):
    assert export_goals(app.run(on(-1)).store, on(-1)) == []
    users = ["007", '=SUM("A1")\n']
    app.did(users[0], 0, 10).did(users[1], 0, 10).run(on(0, 3)).run(on(0, 7))
    assert "2 current goal(s)" in export_goals(app.store, on(0, 7))[0]
    assert export_goals(app.store, on(0, 7)) == []

    goals = [json.loads(line) for line in app.store.read(EXPORT).splitlines()]
    assert [(goal["user_id"], goal["week_start"]) for goal in goals] == [(user, "2026-01-12") for user in users]
    assert goals[0]["workouts"][1] == {
        "day": "2026-01-15",
        "met_minutes": 60,
        "walking_minutes": 15,
        "running_minutes": 8,
    }

    export_goals(app.store, on(9))
    assert app.store.read(EXPORT) == b""


def cohort_lake(folder, config, goals, weeks):
    app = App(folder, config, checks=False)
    rows = [
        ({"user_id": f"{person:03}", "day": on(number), "week_start": on(number)}, goal[person], week, person)
        for number, (goal, week) in enumerate(zip(goals, weeks, strict=True))
        for person in range(len(goal))
    ]

    def table(column, value, wanted=lambda week, person: True, dated="day"):
        return [
            {"user_id": row["user_id"], dated: row[dated], column: value(goal, week, person)}
            for row, goal, week, person in rows
            if wanted(week, person)
        ]

    app.put("goals_given", table("goal_met_minutes", lambda goal, *_: goal, dated="week_start"))
    app.put("activity_daily", table("met_minutes", lambda _, week, person: week.met_minutes[person]))
    app.put("self_efficacy", table("answer", lambda _, w, p: w.self_efficacy[p], lambda w, p: w.self_efficacy[p] > 0))
    app.put("external_factors", table("factor", lambda *_: "illness", lambda w, p: w.reported_ill[p]))
    return app.run(on(len(weeks) - 1, 7))


def test_the_pipeline_learns_and_decides_as_the_policy_scored_on_the_cohort(tmp_path, shared, monkeypatch):
    monkeypatch.setattr(issuing, "PEOPLE_AT_ONCE", 64)
    cohort = lead(load_simulator(shared), "default", 150, seed=0, n_weeks=9)
    history = history_of(*cohort)
    expected = decide(history, learn(observe(history, SETTINGS)[0], prior_tables()), SETTINGS)
    app = cohort_lake(tmp_path, "", *cohort)
    goals, estimates = np.transpose(
        app.rows("SELECT goal_met_minutes, self_efficacy_estimate FROM goals ORDER BY user_id")
    )
    assert goals.tolist() == expected.goal.tolist()
    assert estimates == pytest.approx(expected.self_efficacy, abs=1e-6)


def test_the_sample_and_the_goals_do_not_depend_on_the_shards(tmp_path, shared):
    cohort = lead(load_simulator(shared), "default", 60, seed=1, n_weeks=4)
    one, three = (
        cohort_lake(tmp_path / str(n), f"shards = {n}\n[goals]\nlearning_users = 25", *cohort) for n in (1, 3)
    )
    assert "100 week(s) of 25 user(s)" in three.notes[0]
    for table in "goal_model", "goals":
        assert one.rows(f"FROM {table} ORDER BY ALL") == three.rows(f"FROM {table} ORDER BY ALL")
