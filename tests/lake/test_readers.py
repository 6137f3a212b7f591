import json
import os
import shutil
import stat
import subprocess
import sys
import textwrap

import duckdb
import pandas as pd
import pytest

import pulsepath
from pulsepath.errors import LakeError
from tests.lakes import Project
from tests.sandbox import Sandbox


@pytest.fixture
def project(tmp_path):
    project = Project.of_clicks(tmp_path / "it's [a] lake")
    project.clicks("a.csv", "ann,2026-01-05 10:00:00,home")
    return project.run("--until", "sessions")


def test_the_connection_is_read_only_and_documented(project):
    db = pulsepath.connect(project.lake)
    with pytest.raises(duckdb.Error, match="read-only"):
        db.execute("DROP VIEW events")
    comments = "SELECT comment FROM duckdb_columns() WHERE table_name = 'events' AND column_name = 'day'"
    assert "local day" in db.execute(comments).fetchall()[0][0]


def test_any_duckdb_client_or_parquet_reader_will_do(project):
    with duckdb.connect(project.lake / "pulsepath.duckdb", read_only=True) as db:
        assert db.execute("SELECT user_id FROM sessions").fetchall() == [("ann",)]
    assert pd.read_parquet(project.lake / "tables" / "sessions").user_id.tolist() == ["ann"]


def test_a_copy_stands_alone(project, tmp_path):
    shutil.copytree(project.folder, tmp_path / "copy")  # follows links, as some tools do
    shutil.rmtree(project.folder)
    copy = Project(tmp_path / "copy")
    assert copy.rows("SELECT user_id FROM sessions") == [("ann",)]
    copy.run("--until", "sessions")
    with duckdb.connect(copy.lake / "pulsepath.duckdb", read_only=True) as db:
        assert db.execute("SELECT user_id FROM sessions").fetchall() == [("ann",)]


def test_the_lake_is_closed_to_other_users(project):
    assert stat.S_IMODE(project.lake.stat().st_mode) == 0o700


def test_a_folder_with_other_files_is_not_made_a_lake(tmp_path, capsys):
    project = Project.of_clicks(tmp_path, 'lake = "."')
    assert project.cli("run") == 2
    assert "a folder of its own" in capsys.readouterr().err


def test_a_newer_format_is_refused(project, capsys):
    manifest = max((project.lake / "manifests").iterdir())
    manifest.write_text(json.dumps({"format": 99, "something": "new"}))
    with pytest.raises(LakeError, match="format 99"):
        pulsepath.connect(project.lake)
    assert project.cli("run") == 1
    assert "upgrade pulsepath" in capsys.readouterr().err


def test_an_open_connection_outlives_its_version_until_retention_ends(project):
    project.configure(bottom="[retention]\nversions = 1")
    db = pulsepath.connect(project.lake)
    project.clicks("b.csv", "bob,2026-01-05 11:00:00,home")
    project.run("--until", "sessions")
    assert db.execute("SELECT count(*) FROM sessions").fetchall() == [(1,)]

    project.config_path.write_text(project.config_path.read_text() + "hours = 0")
    assert project.cli("upkeep") == 0
    on_disk = {path.relative_to(project.lake).as_posix() for path in project.lake.glob("data/*/*")}
    assert on_disk == project.manifest.paths
    assert len(list(project.lake.glob("manifests/*"))) == len(list(project.lake.glob("versions/*"))) == 1


READER = """
    import sys, duckdb, pulsepath
    lake, seen = sys.argv[1], set()
    both = "SELECT (SELECT count(*) FROM events), (SELECT sum(n_events) FROM sessions)"
    print("reading", flush=True)
    while 51 not in seen:
        for connect in (lambda: pulsepath.connect(lake), lambda: duckdb.connect(f"{lake}/pulsepath.duckdb", True)):
            with connect() as db:
                [(events, in_sessions)] = db.execute(both).fetchall()
            assert events == in_sessions, (events, in_sessions)
            seen.add(events)
    print(len(seen))
"""


def test_a_reader_sees_whole_nights_through_50_publishes(tmp_path):
    sandbox = Sandbox(tmp_path, "[retention]\nversions = 2\nhours = 0.003", checks=False)

    def publish(night):
        row = {"user_id": f"u{night}", "ts": "2026-01-05 10:00:00", "day": "2026-01-05", "tiebreak": night}
        sandbox.put("events", [row], append=True).build("sessions", day="2026-01-05").open_to_readers()

    publish(0)
    command = [sys.executable, "-c", textwrap.dedent(READER), sandbox.store.location]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as reader:
        try:
            reader.stdout.readline()
            for night in range(1, 51):
                publish(night)
            nights_seen = reader.communicate(timeout=60)[0]
        finally:
            reader.kill()
    assert reader.returncode == 0
    assert int(nights_seen) > 25


OLD_CLIENT = """
    import sys, duckdb
    db = duckdb.connect(sys.argv[1], read_only=True)
    print(duckdb.__version__)
    public = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
    for (name,) in db.execute(public).fetchall():
        try:
            print(name, db.execute(f"SELECT count(*), max(hash(row)) FROM {name} AS row").fetchall()[0][0])
        except duckdb.Error as error:
            print(name, repr(error))
"""


def test_duckdb_1_1_reads_every_public_table(sunday):
    python = os.environ.get("PULSEPATH_TEST_DUCKDB1") or pytest.skip("needs PULSEPATH_TEST_DUCKDB1; see .ci/run")
    command = [python, "-I", "-c", textwrap.dedent(OLD_CLIENT), sunday.lake / "pulsepath.duckdb"]
    version, *lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    assert version.startswith("1.1.")
    with pulsepath.connect(sunday.lake) as db:
        public = [name for name, state in sunday.manifest.tables.items() if not state.internal]
        expected = {name: str(db.execute(f"SELECT count(*) FROM {name}").fetchall()[0][0]) for name in public}
    assert dict(line.split(" ", 1) for line in lines) == expected
