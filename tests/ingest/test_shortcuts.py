"""Ingest's quick ways give what the slow ones would."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from pulsepath.lake.writer import Writer
from tests.lakes import Project, differing

ZONES = ["Europe/London", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Apia", "Africa/Casablanca", "UTC"]


@pytest.mark.parametrize("usual", ["UTC", "America/Santiago"])
def test_local_days_are_those_of_the_zones_rules(project, usual):
    app = project('[[sources]]\nkind = "users"\npath = "users.csv"', top=f'timezone = "{usual}"')
    app.write("users.csv", "user_id,timezone\n" + "".join(f"{zone},{zone}\n" for zone in ZONES))
    draw, first = random.Random(0), datetime(2009, 1, 1, tzinfo=UTC)
    times = [first + timedelta(minutes=15 * draw.randrange(500_000), seconds=-draw.randrange(2)) for _ in range(9000)]
    events = {(draw.choice([*ZONES, "nobody"]), time) for time in times}
    app.write("raw/log.csv", "user_id,timestamp\n" + "".join(f"{user},{time:%FT%TZ}\n" for user, time in events))
    assert set(app.run().rows("SELECT user_id, epoch(ts), day FROM events")) == {
        (user, time.timestamp(), time.astimezone(ZoneInfo(user if user in ZONES else usual)).date())
        for user, time in events
    }


@pytest.mark.parametrize("zeros", ["", "000", "000000"])
def test_an_epoch_that_only_looks_like_the_files_others_is_read_on_its_own(read, zeros):
    usual, as_long = f"1700000000{zeros}", "1700000000.5".ljust(10 + len(zeros), "0")
    times = [usual] * 3 + ["1700000001", "1700000002000", as_long, "0x6553F100", "1" + "x" * (9 + len(zeros))]
    rows = read("user_id,timestamp\n" + "".join(f"ann,{time}\n" for time in times))
    assert rows.kept("ts") == [f"2023-11-14 22:13:{second}" for second in (20, 20, 20, 21, 22, "20.500000")]
    assert [line for line, _ in rows.rejected] == [8, 9]


def test_a_large_first_landing_is_written_once_and_in_shards(tmp_path, monkeypatch):
    rows = [f"user{number % 97},2026-03-{1 + number % 28:02d} 10:{number % 60:02d},home" for number in range(5000)]
    whole, split = (Project.of_clicks(tmp_path / name) for name in ("whole", "split"))
    for app in (whole, split):
        app.clicks("log.csv", *rows)
    whole.run("--until", "sessions")

    written, write = [], Writer.write

    def noted(writer, db, name, *arguments, **options):
        written.append(name)
        return write(writer, db, name, *arguments, **options)

    monkeypatch.setattr(Writer, "write", noted)
    monkeypatch.setattr("pulsepath.lake.writer._MOST_ROWS_A_SHARD", 4000)
    monkeypatch.setattr("pulsepath.lake.writer._ROWS_A_NEW_SHARD", 3000)
    split.run("--until", "sessions")
    assert (split.manifest.shards, written.count("landed_events")) == (2, 1)
    assert not differing(split.tables(["events", "sessions"]), whole.tables(["events", "sessions"]))
