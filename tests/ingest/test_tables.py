"""Identity, exclusion, local days and lateness in the tables that later steps read."""

import os
import random
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from pulsepath import nightly

HEADER = "user_id,device_id,timestamp,screen,event_id\n"
USERS = '[[sources]]\nkind = "users"\npath = "users/*"\n'


def at(*times, user="u"):
    return HEADER + "".join(f"{user},,{time},home,\n" for time in times)


def sessions(app):
    return app.rows("SELECT session_id, n_events FROM sessions ORDER BY started_at")


def test_a_session_across_midnight_and_across_runs_is_one(project):
    app = project()
    app.write("raw/a.csv", at("2024-03-01 23:50:00"))
    [(session_id, _)] = sessions(app.run("sessions", day="2024-03-01"))
    app.write("raw/b.csv", at("2024-03-02 00:10:00"))
    assert sessions(app.run("sessions", day="2024-03-02")) == [(session_id, 2)]


def test_an_event_a_month_late_merges_two_sessions_and_corrects_the_day(project):
    app = project()
    app.write("raw/a.csv", at("2024-03-01 10:00:00", "2024-03-01 10:50:00"))
    assert len(sessions(app.run("user_daily", day="2024-03-31"))) == 2
    app.write("raw/b.csv", at("2024-03-01 10:25:00"))
    app.run("user_daily", day="2024-04-01")
    assert app.rows("SELECT sessions, actions, connection_seconds FROM user_daily") == [(1, 3, 3000)]


def test_gaps_are_elapsed_time_to_the_millisecond_and_bad_clocks_move_no_login(project):
    app = project()
    app.write("raw/dst.csv", at("2024-10-27T02:50:00+02:00", "2024-10-27T02:10:00+01:00", user="dst"))
    app.write("raw/on.csv", at("2024-03-01 10:00:00", "2024-03-01 10:30:00.000", user="on"))
    app.write("raw/over.csv", at("2024-03-01 10:00:00", "2024-03-01 10:30:00.001", user="over"))
    app.write(
        "raw/bad.csv", "user_id,timestamp,received_at\non,0,\non,2024-03-15,2024-03-01\non,2024-03-09T10:00:00+99:00,\n"
    )
    app.run("sessions")
    assert app.rows("SELECT user_id, count(*), min(day), max(day) FROM sessions GROUP BY 1 ORDER BY 1") == [
        ("dst", 1, date(2024, 10, 27), date(2024, 10, 27)),
        ("on", 1, date(2024, 3, 1), date(2024, 3, 1)),
        ("over", 2, date(2024, 3, 1), date(2024, 3, 1)),
    ]
    assert app.rows("SELECT count(DISTINCT reason) FROM rejected_rows") == [(3,)]


def test_the_hosts_time_zone_changes_nothing(project):
    app = project(top='timezone = "America/New_York"')
    app.write("raw/a.csv", at("2024-03-01 23:30:00", "2024-03-02T03:00:00Z", "1709330400"))
    code = "import sys; from pathlib import Path; from tests.sandbox import Sandbox; f = Path(sys.argv[1]);"
    code += "Sandbox(f, (f / 'pulsepath.toml').read_text(), checks=False).build('events', day='2024-12-31')"
    subprocess.run([sys.executable, "-c", code, app.folder], check=True, env=os.environ | {"TZ": "Asia/Kolkata"})
    assert app.events("ts::VARCHAR, day::VARCHAR") == [
        ("2024-03-01 22:00:00", "2024-03-01"),
        ("2024-03-02 03:00:00", "2024-03-01"),
        ("2024-03-02 04:30:00", "2024-03-01"),
    ]


def test_a_sunday_night_workout_in_vancouver_is_on_sunday(project):
    app = project(USERS + '[[sources]]\nkind = "heart_rate"\npath = "hr.csv"\ntimezone = "user"')
    app.write("users/a.csv", "user_id,timezone\nu,America/Vancouver\n")
    app.write("hr.csv", "user_id,timestamp,bpm\nu,2024-03-04T06:00:00Z,130\nu,2024-03-03 22:01:00,131\n")
    assert app.run("heart_rate", day="2024-03-03").rows("SELECT ts, day FROM heart_rate ORDER BY ts") == [
        (datetime(2024, 3, 4, 6, 0), date(2024, 3, 3)),
        (datetime(2024, 3, 4, 6, 1), date(2024, 3, 3)),
    ]


def test_anonymous_events_join_whoever_logs_in_next(project):
    app = project()
    users = ["", "ann", "", "bob", "ann", ""]
    app.write("raw/a.csv", HEADER + "".join(f"{u},d,2024-03-01 10:{5 * i:02}:00,s{i},\n" for i, u in enumerate(users)))
    app.run("sessions")
    assert [user for user, _ in app.events()] == ["ann", "ann", "bob", "bob", "ann", "device:d"]
    assert app.rows("SELECT user_id, n_events FROM sessions ORDER BY 1") == [("ann", 3), ("bob", 2), ("device:d", 1)]


def test_staff_are_left_out_by_flag_or_by_pattern(project):
    app = project(USERS + '[ingest]\nexclude_users = ["qa_*", "o\'neil"]')
    app.write("users/a.csv", "user_id,exclude\nstaff,yes\nann,no\nqa_1,no\n")
    app.write(
        "raw/a.csv", HEADER + "".join(f"{u},{u},2024-03-01,x,\n" for u in ("staff", "ann", "qa_2", "qat", "o'neil"))
    )
    app.write("raw/b.csv", HEADER + ",staff,2024-02-01,x,\n")
    assert app.run("events", "users", "source_rows").events("user_id") == [("ann",), ("qat",)]
    assert app.rows("SELECT count(*) FROM source_rows WHERE fate = 'excluded'") == [(6,)]
    assert "neil" not in "".join(path.read_text() for path in app.store.folder.glob("manifests/*"))
    assert app.rows("SELECT user_id FROM users") == [("ann",)]


def test_the_latest_word_on_a_user_or_a_day_wins(project):
    app = project(USERS + '[[sources]]\nkind = "activity"\npath = "activity/*"')
    summary = "user_id,day,moderate_minutes,vigorous_minutes\nu,2024-03-01,{},0\n"
    app.write("activity/2024-03-02.csv", summary.format(30))
    app.write("activity/2024-03-01.csv", summary.format(10))
    app.write("users/all.csv", "user_id,opted_out\nu,no\nv,no\n")
    app.run("users", "activity_summaries")
    app.write("users/all.csv", "user_id,opted_out\nu,yes\n")
    app.run("users", "activity_summaries")
    assert app.rows("SELECT moderate_minutes FROM activity_summaries") == [(30,)]
    assert app.rows("SELECT user_id, opted_out FROM users ORDER BY 1") == [("u", True), ("v", False)]
    assert app.rows("SELECT count(*) FROM landed_users") == [(3,)]


def test_sundays_run_sees_mondays_goal_even_when_it_comes_late(project):
    app = project('[[sources]]\nkind = "goals_given"\npath = "goals/*"')
    for user in "ab":
        app.write(
            f"goals/{user}", f"user_id,week_start,goal_met_minutes\n{user},2024-03-04,120\n{user},2024-03-11,240\n"
        )
        app.run("goals_given", day="2024-03-03")
    assert app.rows("SELECT user_id, goal_met_minutes FROM goals_given ORDER BY 1") == [("a", 120), ("b", 120)]


def test_a_users_file_that_gains_rows_rebuilds_no_history(project):
    app = project(USERS)
    app.write("users/a.csv", "user_id,timezone\nu,Asia/Tokyo\n")
    app.write("raw/a.csv", at("2022-03-01", "2024-03-01"))
    old_files = {path.name for path in app.run(day="2024-03-05").store.folder.rglob("events-*")}
    app.write("users/a.csv", "user_id,timezone\nnew,Asia/Dubai\nu,Asia/Tokyo\n")
    assert {path.name for path in app.run(day="2024-03-06").store.folder.rglob("events-*")} == old_files


def test_the_default_day_is_the_latest_local_day_of_someone_who_counts(project):
    app = project(USERS)
    app.write("users/a.csv", "user_id,timezone,exclude\nu,Asia/Tokyo,\nstaff,,1\n")
    app.write("raw/a.csv", at("2024-03-01 20:00:00", "2099-01-01") + "staff,,2024-06-01,home,\n")
    assert nightly.run(app.config, until="ingest").manifest.day == date(2024, 3, 2)


def by_brute_force(rows, profiles, last_day):
    def local_day(user, time):
        return time.replace(tzinfo=UTC).astimezone(ZoneInfo(profiles.get(user, ("UTC",))[0])).date()

    logins = sorted(
        (time, user, device) for user, device, time, *_ in rows if user and local_day(user, time) <= last_day
    )
    events = {}
    for row in rows:
        user, device, time, screen, event_id = row
        user = user or next((u for t, u, d in logins if d == device and t >= time), f"device:{device}")
        event = (time, screen, user, local_day(user, time))
        key = (user, event_id or row)
        events[key] = min(event, events.get(key, event))
    return sorted(e for e in events.values() if e[3] <= last_day and not profiles.get(e[2], ("", False))[1])


@pytest.mark.parametrize(("seed", "shards"), [(0, 1), (1, 2)])
def test_every_night_equals_brute_force_whatever_arrives_when(project, seed, shards):
    rng = random.Random(seed)
    app = project('on_rewrite = "replace"\n' + USERS, top=f"shards = {shards}")
    start, files, profiles = datetime(2024, 3, 1), {}, {}
    for night in range(6):
        day = 5 + 2 * night
        # Most nights bring only recent rows, so that what is not rebuilt is tested too.
        first_hour = 0 if night in (0, 3) else 24 * (day - 1)
        rows = [
            (
                rng.choice(["", "", "a", "b", "c", f"new{night}"]),
                f"d{rng.randrange(4 + 2 * night)}",
                start + timedelta(hours=rng.randrange(first_hour, 24 * (day + 4))),
                rng.choice("xy"),
                rng.choice(["", f"e{rng.randrange(12)}"]),
            )
            for _ in range(30)
        ]
        name = "raw/1" if night == 4 else f"raw/{night}"
        files[name] = rows + rows[:3]
        app.write(name, HEADER + "".join(",".join(map(str, row)) + "\n" for row in files[name]))
        if night in (0, 2):
            profiles["ab"[night // 2]] = (rng.choice(["Pacific/Kiritimati", "Pacific/Honolulu"]), night == seed)
            app.write(
                "users/u", "user_id,timezone,exclude\n" + "".join(f"{u},{z},{x}\n" for u, (z, x) in profiles.items())
            )
        app.checks = (seed, night) == (1, 5)
        last_day = start.date() + timedelta(days=day)
        found = app.run(day=last_day).rows("SELECT ts, screen, user_id, day FROM events ORDER BY ALL")
        assert found == by_brute_force([row for rows in files.values() for row in rows], profiles, last_day), night
