"""Awkward people, from raw files to the export, through the command line. They are 40 unless it says otherwise."""

import json
from datetime import datetime, time, timedelta

import pytest

from tests.goals.apps import on
from tests.lakes import Project

WEEKS, SUNDAY = 6, on(5, 7)
DAYS = [on(0) + timedelta(n) for n in range(7 * WEEKS)]
HEADERS = {
    "users": "user_id,age,training_days,timezone,max_heart_rate",
    "activity-watch": "user_id,day,moderate_minutes,vigorous_minutes",
    "activity-phone": "user_id,day,moderate_minutes,vigorous_minutes",
    "heart_rate": "user_id,timestamp,bpm,ended_at",
    "workouts": "user_id,timestamp,minutes,activity",
    "steps": "user_id,timestamp,steps",
    "goals_given": "user_id,week_start,goal_met_minutes",
    "external_factors": "user_id,day,factor",
    "self_efficacy": "user_id,timestamp,answer",
    "goal_overrides": "user_id,day,action",
}


class Files(Project):
    def __init__(self, folder):
        super().__init__(folder)
        source = '[[sources]]\nkind = "{}"\npath = "{}.csv"\n'
        self.config_path.write_text("".join(source.format(name.partition("-")[0], name) for name in HEADERS))
        self.lines = {name: [header] for name, header in HEADERS.items()}

    def add(self, name, *cells):
        blanks = [""] * (HEADERS[name].count(",") + 1 - len(cells))
        self.lines[name].append(",".join(map(str, [*cells, *blanks])))

    def person(self, user, *details, goal=None, daily=None, days=DAYS, factor=None):
        self.add("users", user, *(details or [40]))
        for week in range(WEEKS * (goal is not None)):
            self.add("goals_given", user, on(week), goal)
        for day in days if daily else ():
            self.add("activity-watch", user, day, *daily)
        if factor:
            self.add("external_factors", user, SUNDAY, factor)

    def beats(self, user, day, hour, minutes, bpm):
        for minute in minutes:
            self.add("heart_rate", user, datetime.combine(day, time(hour)) + timedelta(minutes=minute), bpm)

    def night(self, day):
        for name, lines in self.lines.items():
            (self.folder / f"{name}.csv").write_text("\n".join(lines) + "\n")
        self.run("--date", day)
        lines = (self.lake / "exports/goals/goals.jsonl").read_text().splitlines()
        return {goal["user_id"]: goal for goal in map(json.loads, lines)}


def add_days(files):
    for user in "every 5", "intervals", "one pulse", "two sources", "phone only":
        files.person(user)
    files.beats("every 5", SUNDAY, 9, range(0, 30, 5), 125)
    for minute in 0, 10, 20:
        files.add("heart_rate", "intervals", f"{SUNDAY} 09:{minute:02}:00", 125, f"{SUNDAY} 09:{minute + 10}:00")
    files.add("activity-watch", "one pulse", SUNDAY, 60, 0)
    files.beats("one pulse", SUNDAY, 7, [0], 62)
    files.add("activity-watch", "two sources", SUNDAY, 20, 0)
    files.add("activity-phone", "two sources", SUNDAY, 0, 0)
    files.add("workouts", "phone only", f"{SUNDAY} 09:00:00", 10, "Run")
    for minute in range(20):
        files.add("steps", "phone only", f"{SUNDAY} 09:{minute:02}:00", 110)
    files.person("beta blockers", 40, "", "", 140)
    files.beats("beta blockers", SUNDAY, 9, range(30), 95)
    files.person("vancouver", 40, "", "America/Vancouver")
    for minute in range(30):
        files.add("heart_rate", "vancouver", f"{on(6)}T06:{minute:02}:00Z", 125)


def add_weeks(files):
    files.person("two days of summaries", goal=480, daily=(20, 0), days=DAYS[:-5])
    files.person("two days of wear", goal=480)
    for day in DAYS[:-5]:
        files.beats("two days of wear", day, 8, range(0, 720, 10), 70)
        files.beats("two days of wear", day, 20, [0, 10], 125)
    files.person("only workouts", goal=480)
    for day in [day for day in DAYS if day.weekday() in (1, 4)][:-1]:
        files.add("workouts", "only workouts", f"{day} 09:00:00", 60, "walk")
    files.person("chest pain", goal=600, daily=(10, 10), factor="chest pain during exercise")
    files.person("hip", 72, goal=600, daily=(25, 0), days=DAYS[:14])
    files.add("external_factors", "hip", on(2), "hip fracture")
    files.person("zero and ill", goal=0, daily=(10, 0), days=DAYS[:-7], factor="flu")
    files.person("ill", goal=600, daily=(25, 0), days=DAYS[:-7], factor="illness")
    for day in DAYS[-7:]:
        files.add("activity-watch", "ill", day, 40 * (day == on(5)), 0)
    files.person("busy", goal=360, daily=(30, 0), factor="busy")
    files.person("rash", goal=360, daily=(30, 0), factor="Ausschlag")
    files.person("old", 82, "Wed", goal=600, daily=(20, 20))
    files.person("flat", 80, goal=120)
    for day in DAYS[-7:]:
        files.beats("flat", day, 0, range(360), 92)
    files.person("beyond anyone", goal=120, daily=(0, 400))
    files.person("child", 9, daily=(60, 0))
    files.person("athlete", daily=(13, 100))
    for user in "paused later", "zero later":
        files.person(user, goal=600, daily=(25, 0))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    files = Files(tmp_path_factory.mktemp("cases"))
    add_days(files)
    add_weeks(files)
    files.add("self_efficacy", "athlete", f"{SUNDAY} 09:00:00", 4)
    files.add("goal_overrides", "paused later", on(6, 3), "pause")
    files.goals = files.night(SUNDAY)
    files.add("goals_given", "zero later", on(6), 0)
    files.tuesdays = files.night(on(6, 2))
    return files


def outcomes(files):
    return dict(files.rows(f"SELECT user_id, outcome FROM activity_weekly WHERE week_start = '{on(5)}'"))


def reviews(files, user):
    return {reason for (reason,) in files.rows(f"SELECT reason FROM goal_reviews WHERE user_id = '{user}'")}


def test_each_source_counts_for_the_time_that_it_covers(files):
    expected = {"every 5": 120, "intervals": 120, "one pulse": 240, "two sources": 80, "phone only": 120}
    expected |= {"beta blockers": 120, "vancouver": 120}
    found = dict(files.rows(f"SELECT user_id, met_minutes FROM activity_weekly WHERE week_start = '{on(5)}'"))
    assert {user: found[user] for user in expected} == expected


@pytest.mark.parametrize("user", ["two days of summaries", "two days of wear"])
def test_a_week_seen_on_two_days_is_unknown_and_the_goal_stays(files, user):
    assert (outcomes(files)[user], files.goals[user]["goal_met_minutes"]) == ("unknown", 480)


def test_someone_who_records_only_workouts_is_fully_observed(files):
    assert outcomes(files)["only workouts"] == "missed"


@pytest.mark.parametrize("user", ["chest pain", "hip"])
def test_a_warning_sign_pauses_goals_and_goes_to_review(files, user):
    goal = files.goals[user]
    assert (goal["status"], goal["goal_met_minutes"], goal["workouts"]) == ("paused", None, [])
    assert "doctor" in goal["message"]
    assert "warning_sign" in reviews(files, user)
    assert files.rows(f"FROM goals WHERE user_id = '{user}'") == []


@pytest.mark.parametrize("user", ["paused later", "zero later"])
def test_a_pause_in_mid_week_withdraws_the_goal_and_its_workouts(files, user):
    assert files.goals[user]["goal_met_minutes"] == 600
    assert [files.tuesdays[user][field] for field in ("status", "goal_met_minutes", "workouts")] == ["paused", None, []]
    assert files.rows(f"FROM workouts WHERE user_id = '{user}' AND day > '{on(6, 2)}'") == []
    assert files.rows(f"SELECT goal_met_minutes FROM goals WHERE user_id = '{user}'") == [(600,)]


def test_reports_are_told_apart(files):
    goals = {user: files.goals[user]["goal_met_minutes"] for user in ("zero and ill", "ill", "busy", "rash")}
    assert goals == {"zero and ill": None, "ill": 480, "busy": 480, "rash": 360}
    assert [user for user in goals if "illness" in files.goals[user]["reason"]] == ["ill"]
    assert (reviews(files, "rash"), reviews(files, "busy")) == ({"unrecognised_report"}, set())


def test_someone_of_82_gets_short_walks_on_separate_days(files):
    workouts = files.goals["old"]["workouts"]
    assert {(workout["walking_minutes"], workout["running_minutes"]) for workout in workouts} == {(30, None)}
    assert len({workout["day"] for workout in workouts} - {str(on(6, 3))}) == 4
    assert "run" not in files.goals["old"]["message"]


@pytest.mark.parametrize("user", ["flat", "beyond anyone"])
def test_exercise_that_cannot_be_true_is_unknown_and_goes_to_review(files, user):
    assert outcomes(files)[user] == "unknown"
    assert "implausible_data" in reviews(files, user)
    assert files.goals.get(user, {}).get("goal_met_minutes", 120) == 120


def test_a_child_gets_no_goal_and_the_run_says_why(files):
    assert "child" not in files.goals
    assert "1 user(s) are under 18" in str(files.rows("FROM runs"))


def test_someone_already_far_beyond_the_target_starts_at_it(files):
    assert files.goals["athlete"]["goal_met_minutes"] == 600


def test_nobody_is_told_of_a_self_efficacy_that_they_never_reported(files):
    assert "efficacy" not in "".join(goal["reason"] + goal["message"] for goal in files.goals.values()).lower()
    assert "MET" not in "".join(goal["message"] for goal in files.goals.values())


def test_an_outage_of_the_feed_lowers_nobodys_goal(tmp_path):
    """These people record only on three days a week, so nothing but the feed as a whole shows the outage."""
    files = Files(tmp_path)
    for n in range(70):
        days = [day for day in DAYS[:-6] if (day.weekday() + n) % 7 in (0, 2, 4)]
        files.person(f"u{n}", goal=480, daily=(45, 0), days=days)
    assert {goal["goal_met_minutes"] for goal in files.night(SUNDAY).values()} == {480}
    assert set(outcomes(files).values()) == {"unknown"}
