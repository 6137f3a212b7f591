"""Pauses, limits and the coach's list, from night to night."""

from datetime import timedelta

import numpy as np

from tests.goals.apps import RULES, App, on


def at_the_target(app, *users):
    for user in users:
        for week in -2, -1:
            row = {"moderate_minutes": 40, "vigorous_minutes": 60, "met_minutes": 640, "observed_minutes": 1440}
            app.add("activity_daily", user_id=user, day=on(week), **row)
    return app


def test_overrides_take_effect_in_mid_week_and_leave_the_record_alone(tmp_path):
    users = "paused", "for a while", "limited", "walker", "zero", "hurt", "free"
    app = at_the_target(App(tmp_path, RULES), *users).run(on(-1, 7))
    issued = app.rows("FROM goals ORDER BY ALL")
    assert app.current() == dict.fromkeys(users, 600)

    app.told("paused", on(0, 3), "pause", note="see GP").told("for a while", on(0, 2), "pause", until=on(0, 3))
    app.told("limited", on(0, 3), "limit", max_met_minutes=300).told("walker", on(0, 2), "limit", walking_only=True)
    app.shown("zero", 0, 0).reported("hurt", on(0, 2), "sprained ankle").told("hurt", on(0, 2), "resume")
    app.told("hurt", on(0, 1), "limit", max_met_minutes=480).told("free", on(3), "pause").run(on(0, 2))
    paused = dict.fromkeys(["paused", "for a while", "zero", "hurt"])
    assert app.current() == paused | {"limited": 300, "walker": 600, "free": 600}
    plans = app.current("[(w.walking_minutes, w.running_minutes) FOR w IN workouts]")
    assert plans == {user: [] for user in paused} | {
        "limited": [(38, 19)] * 2,
        "walker": [(75, None)] * 2,
        "free": [(75, 38)] * 2,
    }
    to_come = app.rows("SELECT user_id FROM workouts WHERE day = ? ORDER BY 1", [on(0, 4)])
    assert to_come == [("for a while",), ("free",), ("limited",), ("walker",)]
    assert "walk for 38 minutes" in app.current("message")["limited"]
    assert app.reviews(on(0, 2)) == {("hurt", "warning_sign")} | {(user, "paused") for user in users[:2] + users[4:5]}

    # A resume ends a pause, and lifts limits only if there is no pause to end.
    for user in "hurt", "limited", "zero":
        app.told(user, on(0, 4), "resume")
    app.run(on(0, 3))
    assert app.current() == dict.fromkeys(users, 600) | {"paused": None, "hurt": 480}
    assert app.reviews(on(0, 3)) == set()
    assert app.rows("FROM goals ORDER BY ALL") == issued


def test_a_warning_sign_pauses_until_a_person_resumes_and_the_goal_then_starts_lower(tmp_path):
    app = at_the_target(App(tmp_path, RULES), "u", "seen to").run(on(-1, 7))
    app.reported("u", on(0, 3), "hip fracture").reported("seen to", on(0, 3), "fainted").run(on(0, 7))
    assert app.rows("SELECT user_id, detail FROM goal_reviews ORDER BY 1") == [
        ("seen to", "fainted"),
        ("u", "hip fracture"),
    ]
    app.told("seen to", on(1), "pause").run(on(7, 7))
    assert app.current("status") == {"u": "paused", "seen to": "paused"}
    assert app.reviews(on(7, 7)) == {("u", "still_paused")}

    app.told("u", on(8, 3), "resume").run(on(8, 2))
    assert app.goals(8) == {"u": 120}
    assert app.rows("SELECT DISTINCT running_minutes FROM workouts WHERE week_start = ?", [on(8)]) == [(None,)]


def test_the_coach_hears_of_each_matter_once_however_late_it_comes(tmp_path):
    app = App(tmp_path, RULES + "pause_on_warning = false")
    for week in range(4):
        app.shown("missing", week, 600).did("missing", week, 10).shown("fine", week, 120).did("fine", week, 200, 4)
    app.run(on(3, 7))
    assert app.reviews(on(3, 7)) == {("missing", "repeated_misses"), ("missing", "unlikely_goal")}
    app.reported("fine", on(3, 2), "odd rash").reported("fine", on(4, 2), "dizzy")
    app.did("missing", 4, 10).did("fine", 4, 300, 4).run(on(4, 7))
    assert app.reviews(on(4, 7)) == {("fine", "unrecognised_report"), ("fine", "warning_sign")}
    assert app.current()["fine"] == 240


def test_no_random_history_or_override_gets_past_the_guard_rails(tmp_path):
    """Great Expectations checks the record, and what holds each night is compared with a plain replay of events."""
    rng, users, weeks = np.random.default_rng(0), [f"u{n}" for n in range(300)], 5
    app, events = App(tmp_path, '[goals]\npolicy = "split"', checks=True), {user: [] for user in users}
    for week in range(weeks):
        for user in users:
            for weekday in rng.permutation(7)[: rng.choice([0, 2, 7, 7, 7])]:
                app.did(user, week, rng.choice([0, 30, 100, 200]), rng.choice([0, 1, 4]), int(weekday) + 1)
            day, chance = on(week, int(rng.integers(1, 8))), rng.random()
            if chance < 0.2:
                factor = rng.choice(["flu", "rain", "odd", "chest pain"])
                app.reported(user, day, factor)
                events[user] += [(day, "pause", None, None)] * (factor == "chest pain")
            elif chance < 0.5:
                action = rng.choice(["pause", "resume", "resume", "limit"])
                until = day + timedelta(int(rng.integers(12))) if action != "resume" and rng.random() < 0.5 else None
                most = int(rng.choice([60, 240, 300])) if action == "limit" else None
                app.told(user, day, action, until=until, max_met_minutes=most)
                events[user].append((day, action, until, most))

    for night in on(1, 7), on(2, 7), on(3, 3), on(3, 7):
        now = app.run(night).current("(goal_met_minutes, list_sum([w.met_minutes FOR w IN workouts]), status)")
        for user in users:
            paused, most = replay(events[user], night + timedelta(1))
            goal, in_workouts, status = now.get(user, (None, None, None))
            assert (status == "paused") == paused
            assert (goal or 0) <= most
            assert (in_workouts or 0) < (goal or 0) + 14

    moves = app.rows("""
        SELECT DISTINCT outcome, sign(goals.goal_met_minutes - last.goal_met_minutes)
        FROM goals
        JOIN activity_weekly AS last ON goals.user_id = last.user_id AND goals.week_start = last.week_start + 7
        WHERE outcome IS NOT NULL""")
    assert {outcome for outcome, move in moves if move > 0} == {"met"}
    assert {("missed", -1), ("unknown", 0)} <= set(moves)


def replay(events, today):
    pauses, limits = [], []
    for day, action, until, most in events:
        if day <= today and action == "resume":
            if not any(end is None or end + timedelta(1) >= day for end in pauses):
                limits = []
            pauses = []
        elif day <= today:
            pauses += [until] * (action == "pause")
            limits += [(until, most)] * (action == "limit")
    in_force = [most for end, most in limits if end is None or end >= today]
    return any(end is None or end >= today for end in pauses), in_force[-1] if in_force else 600
