"""Exercise, answers, overrides and contacts, from their files to their tables."""

from datetime import datetime, timedelta

import pytest

from pulsepath.config.kinds import KINDS
from pulsepath.errors import InputError
from tests.ingest.conftest import Project

MINUTES = "user_id,day,moderate_minutes,vigorous_minutes\n"
FILES = {
    "users": "user_id,timezone,signed_up,max_heart_rate\n"
    + "".join(f"{u},Europe/Brussels,2024-01-01,150\n" for u in "uvw"),
    "heart_rate": "user_id,timestamp,bpm\n"
    + "".join(f"u,2024-10-27 02:{minute:02}:00,130\n" for _ in range(2) for minute in range(60))
    + "".join(f"v,2024-10-27 02:{minute:02}:00,13{n}\n" for minute in range(60) for n in range(2))
    + "".join(f"w,2024-10-26 02:{minute:02}:00,130\n" for _ in range(2) for minute in range(60)),
    "workouts": "user_id,timestamp,ended_at,minutes,activity\n"
    "u,2024-03-01 10:00,,30,run\nu,2024-03-02 10:00,2024-03-02 10:45,,\n"
    "u,2024-03-03 10:00,,,walk\nu,2024-03-04 10:00,2024-03-04 09:00,,\n",
    "steps": 'user_id,timestamp,steps,ended_at\nu,2024-03-01 10:00,110,\nu,2024-03-01 11:00,"1,200",2024-03-01 11:15\n',
    "activity": MINUTES + "u,2024-03-01,20,\nu,2024-03-01,20,\n",
    "self_efficacy": "user_id,timestamp,answer\n" + "".join(f"u,2024-03-01 09:00,{n}\n" for n in (4, 4, 4, 1)),
    "goal_overrides": "user_id,day,action,max_met_minutes,walking_only,until\n"
    "u,2024-03-01,Paused,,,9999-12-31\nu,2030-01-01,limit,240,,\nu,2030-01-01,limit,,yes,\nu,2024-03-02,later,,,\n",
    "contacts": "user_id,timestamp,status,probability\nu,2024-03-01,,\n'-v,2024-03-01,Held out,0.5\nw,2024-03-01,,7\n",
}


def source(kind, name=None, more=""):
    return f'[[sources]]\nkind = "{kind}"\npath = "{name or kind}/*"\nname = "{name or kind}"\n{more}\n'


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    config = "".join(source(kind, more='timezone = "user"') for kind in FILES)
    config += source("activity", "phone") + source("activity", "gym", 'same_day = "add"')
    config += source("heart_rate", "fixed", 'timezone = "Europe/Brussels"')
    app = Project(tmp_path_factory.mktemp("kinds"), config)
    for kind, content in FILES.items():
        app.write(f"{kind}/a.csv", content)
    app.write("self_efficacy/again.csv", FILES["self_efficacy"])
    app.write("phone/a.csv", "user_id,day,steps\nu,2024-03-01,9000\n")
    app.write("phone/b.csv", MINUTES + "u,2024-03-01,0,0\n")
    app.write("gym/a.csv", MINUTES + "u,2024-03-01,15,0\nu,2024-03-01,5,0\n")
    app.write(
        "fixed/a.csv", "user_id,timestamp,bpm\n" + "".join(f"x,2024-10-27 02:{m}:00,130\n" for m in (20, 50, 10, 40))
    )
    return app.run(*(kind.table for kind in KINDS.values()), "source_rows")


def test_the_hour_that_the_clocks_repeat_has_both_its_passes(lake):
    assert lake.rows(
        "SELECT user_id, count(*), count(DISTINCT ts), min(ts)::VARCHAR FROM heart_rate GROUP BY 1 ORDER BY 1"
    ) == [
        ("u", 120, 120, "2024-10-27 00:00:00"),
        ("v", 120, 120, "2024-10-27 00:00:00"),
        ("w", 60, 60, "2024-10-26 00:00:00"),
        ("x", 4, 4, "2024-10-27 00:20:00"),
    ]


def test_workouts_and_steps_have_a_start_and_an_end(lake):
    assert lake.rows("SELECT ts, ended_at - ts, minutes FROM recorded_workouts ORDER BY ts") == [
        (datetime(2024, 3, 1, 9), timedelta(minutes=30), 30),
        (datetime(2024, 3, 2, 9), timedelta(minutes=45), 45),
    ]
    assert lake.rows("SELECT steps, ended_at - ts FROM step_counts ORDER BY ts") == [
        (110, timedelta(minutes=1)),
        (1200, timedelta(minutes=15)),
    ]


def test_each_source_keeps_its_own_summary_of_a_day(lake):
    assert lake.rows("SELECT source, moderate_minutes, vigorous_minutes, steps FROM activity_summaries ORDER BY 1") == [
        ("activity", 20, None, None),
        ("gym", 20, 0, None),
        ("phone", 0, 0, 9000),
    ]


def test_equal_answers_at_one_time_all_count_but_only_from_one_file(lake):
    assert lake.rows("SELECT count(*), avg(answer) FROM self_efficacy") == [(4, 3.25)]


def test_overrides_and_contacts(lake):
    assert lake.rows(
        "SELECT year(day), action, max_met_minutes, walking_only, year(until) FROM goal_overrides ORDER BY ALL"
    ) == [
        (2024, "pause", None, False, 9999),
        (2030, "limit", 240, False, None),
        (2030, "limit", None, True, None),
    ]
    assert lake.rows("SELECT user_id, status, probability FROM contacts ORDER BY status") == [
        ("u", "contacted", None),
        ("-v", "held_out", 0.5),
    ]


def test_every_row_of_every_kind_has_a_fate(lake):
    assert lake.rows("SELECT count(*) FROM source_rows") == lake.rows("SELECT sum(rows_read) FROM source_files")
    assert lake.rows("SELECT reason FROM source_rows WHERE fate = 'rejected' ORDER BY 1") == [
        ("action is not one of pause, resume, limit",),
        ("ended_at is before timestamp",),
        ("no value for minutes or ended_at",),
        ("probability is outside 0 to 1",),
    ]


def test_two_rows_for_a_day_stop_the_run_until_the_config_says_what_they_mean(project):
    app = project(source("activity"))
    app.write("activity/a.csv", MINUTES + "u,2024-03-01,15,0\nu,2024-03-01,5,0\n")
    with pytest.raises(InputError, match=r'lines 2 and 3 are for the same user and day.*same_day = "add"'):
        app.run("activity_summaries")
    app = project(source("activity", more='same_day = "latest"')).run("activity_summaries")
    assert app.rows("SELECT moderate_minutes FROM activity_summaries") == [(5,)]


def test_a_misnamed_column_of_minutes_is_not_taken_for_an_absent_one(read):
    content = "user_id,day,moderate_minutes,hard\nu,2024-03-01,15,30\n"
    with pytest.raises(InputError, match="no column 'vigorous_minutes'"):
        read(content, kind="activity")
    assert read(content, kind="activity", columns={"vigorous_minutes": ""}).kept("moderate_minutes") == [15]
