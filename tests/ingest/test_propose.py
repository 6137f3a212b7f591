import json
import re

import pytest
from fsspec.utils import glob_translate

from pulsepath.config import load_config
from pulsepath.errors import ConfigError
from pulsepath.ingest.files import list_files
from pulsepath.ingest.propose import init
from tests.ingest.conftest import Project
from tests.ingest.readers.exports import EXPORTS, as_workbook

FILES = {
    "clicks-2024-03-01.csv": "Export\n\nUser ID;Created At;Page Name\nann;13.03.2024 10:00;home\n",
    "clicks-2024-03-02.csv": "User ID;Created At;Page Name\nann;14.03.2024 10:00;plan\n",
    "people.csv": "id,created_at,country,dob,is_staff\nann,2020-01-01,BE,1980-05-06,no\n",
    "pulse.jsonl": json.dumps({"user": {"id": "ann"}, "time": 1710324000, "heartRate": 71}) + "\n",
    "vendor.jsonl": json.dumps({"anonymousId": "d", "messageId": "1", "timestamp": "2024-03-13", "type": "page"})
    + "\n",
}


def test_the_proposed_config_runs_as_it_is_and_takes_tomorrows_file(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).write_text(content)
    config = tmp_path / "pulsepath.toml"
    shown = init([tmp_path / name for name in FILES], config)
    assert "2024-03-13 10:00:00" in shown
    assert [(source.kind, source.preset) for source in load_config(config).sources] == [
        ("events", None),
        ("users", None),
        ("heart_rate", None),
        ("events", "segment"),
    ]
    app = Project(tmp_path, config.read_text(), checks=False)
    app.write("clicks-2025-01-01.csv", "User ID;Created At;Page Name\nann;15.03.2024 10:00;next\n")
    app.run("events", "heart_rate", "users")
    assert app.events() == [("device:d", None), ("ann", "home"), ("ann", "plan"), ("ann", "next")]
    assert app.rows("SELECT segment, year(birth_date), bpm FROM users JOIN heart_rate USING (user_id)") == [
        ("BE", 1980, 71)
    ]


@pytest.mark.parametrize(
    ("content", "setting"),
    [
        (b"user_id,timestamp\na,01/02/2024\n", "date_order"),
        (b"user_id,timestamp,screen\na,2024-01-01,caf\xe9\n", "encoding"),
        (b"who,timestamp,screen\na,2024-01-01,home\n", "columns.user_id"),
    ],
)
def test_what_cannot_be_guessed_is_left_as_a_task(tmp_path, content, setting):
    (tmp_path / "a.csv").write_bytes(content)
    config = tmp_path / "pulsepath.toml"
    assert setting in init([tmp_path / "a.csv"], config)
    assert setting in config.read_text()
    assert len(load_config(config).sources) == 1


def test_an_existing_config_is_never_overwritten(tmp_path):
    config = tmp_path / "pulsepath.toml"
    init([], config)
    written = config.read_text()
    with pytest.raises(ConfigError, match="already exists"):
        init([], config)
    assert config.read_text() == written
    assert load_config(config).sources


def proposed(folder, files, given=None):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    init([folder / name for name in given or files], folder / "pulsepath.toml")
    return load_config(folder / "pulsepath.toml")


def table(header, row):
    return "\n".join([header, *(row.format(n=n) for n in range(13, 20))]) + "\n"


GUESSES = {
    "a daily summary": (
        table("participant,Date,Steps,Calories", "p1,2024-03-{n},9000,2100"),
        {"kind": "activity"},
    ),
    "active minutes in seconds": (
        table("uid,day,moderate,vigorous", "p1,2024-03-{n},1320,960"),
        {"kind": "activity", "units": {"moderate_minutes": "seconds", "vigorous_minutes": "seconds"}},
    ),
    "a date and a time": (
        table("user_id,date,time,heartRate", "p1,2024-03-13,10:{n}:00,80"),
        {"kind": "heart_rate", "columns": {"timestamp": "date + time", "bpm": "heartRate"}},
    ),
    "a title and dotted names": (
        "org.maker.pulse,7,3\n"
        + table(
            "user_id,org.maker.update_time,org.maker.start_time,org.maker.heart_rate",
            "p1,2024-04-01 00:00:01,2024-03-{n} 10:00:00,80",
        ),
        {"kind": "heart_rate", "columns": {"timestamp": "org.maker.start_time", "bpm": "org.maker.heart_rate"}},
    ),
    "a time under any name": (
        table("user_id,zeitpunkt,step_count", "p1,17103240{n},80"),
        {"kind": "steps", "columns": {"timestamp": "zeitpunkt", "steps": "step_count"}},
    ),
    "workouts": (
        table("user_id,start_time,sport,duration,avg_hr", "p1,2024-03-{n} 10:00,run,1800000,150"),
        {"kind": "workouts", "units": {"minutes": "milliseconds"}},
    ),
    "samples in a list": (
        json.dumps(
            {"userId": "p1", "created_at": "2024-03-13T00:00:09Z", "d": {"hr": [{"time": 1710324000, "bpm": 70}]}}
        ),
        {"kind": "heart_rate", "columns": {"user_id": "userId", "timestamp": "d.hr.time", "bpm": "d.hr.bpm"}},
    ),
    "overrides": (table("user_id,day,action", "p1,2024-03-{n},pause"), {"kind": "goal_overrides"}),
    "clicks by day": (table("user_id,day,action", "p1,2024-03-{n},viewed"), {"kind": "events"}),
}


@pytest.mark.parametrize(("content", "expected"), GUESSES.values(), ids=GUESSES)
def test_values_settle_the_kind_the_time_and_the_unit(tmp_path, content, expected):
    [source] = proposed(tmp_path, {"file": content}).sources
    assert source.model_dump(include=set(expected)) == expected
    assert "o do" not in (tmp_path / "pulsepath.toml").read_text().replace("to_do", "to do")


DOUBTS = {
    "a.csv": (table("user_id,date,calories,distance", "p1,2024-03-{n},2100,4.5"), "cannot tell what the rows are"),
    "b.csv": (table("user_id,date,heart_rate", "p1,2024-03-{n},61"), "daily averages"),
    "c.csv": (table("user_id,start,sport,duration", "p1,2024-03-{n} 10:00,run,500"), "units.minutes"),
    "d.csv": (table("user_id,von,bis,screen", "p1,2024-03-{n} 10:00,2024-04-01 10:00,home"), "columns.timestamp"),
    "health/ann/export.xml": (EXPORTS["apple_health"], "user_id_pattern"),
}


@pytest.mark.parametrize("name", DOUBTS)
def test_a_doubtful_guess_stops_the_run(tmp_path, name):
    content, doubt = DOUBTS[name]
    proposed(tmp_path, {name: content})
    with pytest.raises(ConfigError, match=doubt):
        Project(tmp_path, (tmp_path / "pulsepath.toml").read_text(), checks=False).run()


RATE = '[{"dateTime": "03/01/24 12:00:00", "value": {"bpm": 70}}]'
NAMELESS = "time,bpm\n2024-03-01 12:00,70\n"
FOLDERS = {
    "unpacked Takeouts": {
        "{}/Fitbit/Global Export Data/heart_rate-2024-03-01.json": RATE,
        "{}/Fitbit/Global Export Data/calories-2024-03-01.json": '[{"dateTime": "03/01/24 12:00:00", "value": "1"}]',
        "{}/Fitbit/Sleep/readme.txt": "Sleep",
    },
    "a folder for each night": {
        "in/{}/2024-03-01/export.zip": EXPORTS["samsung_health"],
        "in/{}/2024-03-02/export.zip": EXPORTS["samsung_health"],
    },
    "a vendor's files named for people": {"oura/{}.zip": EXPORTS["oura"]},
    "tables in people's folders": {"study/{}/pulse.csv": NAMELESS},
    "tables named for people and days": {"pulse_{}_2024-03-01.csv": NAMELESS, "pulse_{}_2024-03-02.csv": NAMELESS},
}


@pytest.mark.parametrize("files", FOLDERS.values(), ids=FOLDERS)
def test_the_part_of_the_path_that_tells_people_apart_is_found(tmp_path, files):
    everyones = {name.format(person): content for person in ("p01", "p02") for name, content in files.items()}
    [source] = proposed(tmp_path, everyones, ["."]).sources
    assert not source.to_do
    assert {source.user_in_path(file.path) for file in list_files(source, tmp_path)} == {"p01", "p02"}
    assert re.match(glob_translate(source.path), next(iter(files)).format("zoe"))


def test_each_sheet_about_users_becomes_a_source(tmp_path):
    clicks = [["user_id", "timestamp", "screen"], ["ann", "2024-03-01 12:00", "home"]]
    book = as_workbook(Notes=[["Made by us"]], People=[["user_id", "age"], ["ann", 40]], March=clicks, April=clicks)
    sources = proposed(tmp_path, {"study.xlsx": book}).sources
    assert [(one.kind, one.table) for one in sources] == [("users", "People"), ("events", "March"), ("events", "April")]
    assert len({one.name for one in sources}) == 3
    assert "To do" not in (tmp_path / "pulsepath.toml").read_text()


def test_passive_events_are_proposed_and_a_holdout_suggested(tmp_path):
    names = ["home", "push_received", "push_opened", "coach_email_out"]
    config = proposed(
        tmp_path, {"a.csv": "user_id,timestamp,event\n" + "".join(f"a,2024-03-01,{name}\n" for name in names)}
    )
    written = (tmp_path / "pulsepath.toml").read_text()
    assert config.passive.events == ["push_received"]
    assert 'may be passive too: ["coach_email_out"]' in written
    assert "# holdout_share" in written
    assert not config.alerts.holdout_share
