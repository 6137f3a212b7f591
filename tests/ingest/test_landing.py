"""Files that come late, twice, rewritten, moved or half written."""

import gzip
import os
import shutil
from datetime import datetime

import fsspec
import pytest

from pulsepath.errors import ConfigError, InputError
from pulsepath.ingest.files import RawFile
from pulsepath.operations.erase import erase
from tests.ingest.test_formats import as_zip

HEADER = "user_id,timestamp,screen\n"


def clicks(*screens, day=1):
    return HEADER + "".join(f"u,2024-03-{day:02} 10:00:00,{screen}\n" for screen in screens)


def test_repeats_count_once_and_can_be_listed(project):
    app = project(checks=True)
    app.write("raw/a.csv", clicks("home", "home", "plan") + ",2024-03-01,x\nu,2025-01-01,later\n")
    app.write("raw/b.zip", as_zip({"b.csv": clicks("plan")}))
    app.write("raw/steps.csv", "user_id,timestamp,step\nv,2024-03-02,1\nv,2024-03-02,2\n")
    app.run("events", "source_rows")
    assert app.events() == [("u", "home"), ("u", "plan"), ("v", None), ("v", None)]
    assert app.rows("SELECT file, line, fate FROM source_rows WHERE fate <> 'kept' ORDER BY ALL") == [
        ("raw/a.csv", 3, "duplicate"),
        ("raw/a.csv", 5, "rejected"),
        ("raw/a.csv", 6, "held"),
        ("raw/b.zip/b.csv", 2, "duplicate"),
    ]
    assert app.rows("SELECT source, file, line, reason FROM rejected_rows") == [
        ("events:raw/*", "raw/a.csv", 5, "no user id")
    ]
    assert "1 row set aside in rejected_rows: no user id" in app.said


def test_an_overwritten_or_growing_file_keeps_every_row_once(project):
    app = project()
    app.write("raw/clicks.csv", clicks("a"))
    app.run()
    app.write("raw/clicks.csv", clicks("b", day=2))
    app.run()
    app.write("raw/clicks.csv", clicks("b", "c", day=2))
    assert app.run().screens() == ["a", "b", "c"]
    assert app.rows("SELECT count(*) FROM landed_events") == [(3,)]


def test_a_row_cut_in_its_last_field_heals_when_the_file_grows(project):
    app = project()
    app.write("raw/clicks.csv", clicks("a", "coach")[:-3])
    app.run()
    app.write("raw/clicks.csv", clicks("a", "coach"))
    assert app.run().screens() == ["a", "coach"]


def test_a_corrected_file_replaces_only_its_own_rows(project):
    app = project('on_rewrite = "replace"')
    app.write("raw/a.csv", clicks(*range(100)) + ",2024-03-01,x\n")
    app.write("raw/b.csv", clicks(99, "other"))
    app.run()
    app.write("raw/a.csv", clicks(*range(10)))
    assert sorted(app.run().screens()) == [*map(str, range(10)), "99", "other"]
    assert app.rows("FROM rejected_rows") == []


def test_rotating_moving_and_deleting_files_loses_and_doubles_nothing(project):
    app = project('on_rewrite = "replace"')
    log = app.write("raw/log", clicks("a"))
    app.run()
    for number, screen in enumerate("bc", 2):
        if number == 3:
            log.with_suffix(".1").rename(log.with_suffix(".2"))
        log.rename(log.with_suffix(".1"))
        app.write("raw/log", clicks(screen, day=number))
        app.run()
    log.unlink()
    assert app.run().screens() == ["a", "b", "c"]
    assert app.rows("SELECT file FROM source_files ORDER BY file_id") == [("raw/log.2",), ("raw/log.1",), ("raw/log",)]


def test_unchanged_files_are_not_opened_but_a_disguised_rewrite_is_seen(project, monkeypatch):
    app = project()
    path = app.write("raw/a.csv", clicks("a"))
    app.run()
    with monkeypatch.context() as patch:
        patch.setattr(RawFile, "open", lambda file: pytest.fail("an unchanged file was opened"))
        app.run()
    before = path.stat()
    app.write("raw/a.csv", clicks("b"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert app.run().screens() == ["a", "b"]


def test_a_truncated_file_is_named_and_taken_once_whole(project):
    app = project()
    whole = gzip.compress(clicks(*range(500), day=2).encode())
    app.write("raw/a.csv", clicks("a"))
    app.write("raw/b.csv.gz", whole[:-10])
    app.write("raw/c.csv.tmp", clicks("unfinished"))
    assert app.run().screens() == ["a"]
    assert "not whole yet, so left for the next run: raw/b.csv.gz" in app.said
    app.write("raw/b.csv.gz", whole)
    assert len(app.run().screens()) == 501


def test_a_fresh_file_waits_for_as_long_as_the_config_says(project):
    app = project("[ingest]\nsettle_seconds = 600")
    os.utime(app.write("raw/a.csv", clicks("old")), (1e9, 1e9))
    app.write("raw/b.csv", clicks("fresh"))
    assert app.run().screens() == ["old"]
    assert "raw/b.csv" in app.said


def test_a_failing_file_leaves_the_last_night_published(project):
    app = project('columns = { screen = "screen" }')
    app.write("raw/a.csv", clicks("a"))
    app.run()
    app.write("raw/b.csv", clicks("b"))
    app.write("raw/c.csv", "user_id,timestamp\nu,2024-03-05\n")
    with pytest.raises(InputError, match=r"raw/c\.csv: it has no column 'screen'"):
        app.run()
    assert app.screens() == ["a"]


def test_new_settings_take_files_in_again_and_name_those_that_are_gone(project):
    app = project()
    app.write("raw/here.csv", clicks("here", "both"))
    gone = app.write("raw/gone.csv", clicks("gone", "both"))
    app.run()
    gone.unlink()
    app = project(top='timezone = "Europe/Brussels"', checks=True).run()
    assert app.events("screen, hour(ts)") == [("both", 9), ("here", 9), ("gone", 10)]
    assert "files are gone: raw/gone.csv" in app.said


def test_a_renamed_source_or_moved_project_keeps_its_ledger(project, tmp_path):
    app = project()
    app.write("raw/a.csv", clicks("a"))
    shutil.copytree(app.run().folder, tmp_path / "copy")
    copy = project('name = "clicks"', name="copy").run()
    assert copy.rows("SELECT source, rows_read FROM source_files") == [("clicks", 1)]
    assert copy.rows("SELECT count(*) FROM landed_events") == [(1,)]


def test_an_id_in_a_path_names_the_user_and_stays_out_of_messages(project):
    app = project('[[sources]]\nkind = "heart_rate"\npath = "hr"\nuser_id_pattern = "hr/{user_id}/"')
    for user in ("ann", "bob"):
        app.write(f"hr/{user}/{user}-1.csv", "timestamp,bpm\n2024-03-01,70\nnever,70\n")
    assert app.run("heart_rate").rows("SELECT user_id FROM heart_rate ORDER BY 1") == [("ann",), ("bob",)]
    assert app.rows("SELECT file FROM source_files UNION SELECT file FROM rejected_rows") == [
        ("hr/{user_id}/{user_id}-1.csv",)
    ]
    app.write("hr/cleo/x.csv", "timestamp\n2024-03-01\n")
    with pytest.raises(InputError, match=r"^hr/\{user_id\}/x\.csv of 21 bytes.*no column 'bpm'"):
        app.run("heart_rate")


def test_one_users_duplicate_in_an_archive_costs_no_other_user_a_row(project, monkeypatch):
    monkeypatch.setattr("pulsepath.ingest.batches._BATCH_BYTES", 1)
    app = project('user_id_pattern = "people/{user_id}."')
    app.write("raw/a.zip", as_zip({"people/ann.csv": clicks("a", "a"), "people/bob.csv": clicks("a", "b")}))
    app.write("raw/b.zip", as_zip({"people/cleo.csv": clicks("c")}))
    assert app.run().events() == [("ann", "a"), ("bob", "a"), ("bob", "b"), ("cleo", "c")]


def test_an_erased_person_stays_out_with_their_anonymous_events_and_their_name_in_files(project):
    app = project(checks=True)
    content = "user_id,device_id,timestamp\n,d,2024-03-01\nann-7,d,2024-03-02\nann-7,d,never\nbob,e,2024-03-02\n"
    app.write("raw/ann-7.csv", content)
    erase(app.run().config, ["ann-7"])
    app.write("raw/again_ann-7.csv", content)
    assert app.run().events("user_id") == [("bob",)]
    assert app.rows("SELECT file, rows_read, rows_rejected, rows_erased FROM source_files ORDER BY file_id") == [
        ("raw/(erased).csv", 4, 1, 0),
        ("raw/again_(erased).csv", 4, 0, 3),
    ]
    assert app.rows("FROM rejected_rows") == []
    # On a device that she shares, what led up to her login goes with her, and the next person loses nothing.
    turns = enumerate(["", "ann-7", "", "bob"])
    app.write("raw/kiosk.csv", "user_id,device_id,timestamp\n" + "".join(f"{u},k,2024-04-0{n + 1}\n" for n, u in turns))
    app.checks = False
    assert app.run().events("user_id, day(day)") == [("bob", 2), ("bob", 3), ("bob", 4)]


def test_a_url_is_read_through_fsspec(project):
    with fsspec.open("memory://landing/2024/a.csv", "w") as file:
        file.write(clicks("remote"))
    app = project('[[sources]]\nkind = "events"\npath = "memory://landing/**/*.csv"')
    assert app.run().events("ts, screen") == [(datetime(2024, 3, 1, 10), "remote")]


def test_a_source_that_gives_nothing_says_why(project):
    with pytest.raises(InputError, match=r"no file matches raw/\*"):
        project().run()
    app = project()
    app.write("raw/a.csv", HEADER + "u,yesterday,home\n")
    with pytest.raises(InputError, match="timestamp is not a date or time"):
        app.run()
    with pytest.raises(ConfigError, match="two sources are called"):
        project('[[sources]]\nkind = "events"\npath = "raw/*"').run()
