"""A lake of format 1, as the first release wrote it, with its sources gone. format_1/make.py says what it holds."""

import json
import tarfile
from pathlib import Path

import duckdb
import pytest

from pulsepath.lake.manifest import FORMAT
from tests.lakes import LAST_DAY, Project, killed, traces

LANDED = {
    "events": "user_id, ts, day, screen, event, properties",
    "heart_rate": "user_id, ts, bpm",
    "activity_summaries": "user_id, day, moderate_minutes, vigorous_minutes",
    "self_efficacy": "user_id, ts, answer",
    "external_factors": "user_id, day, factor",
    "goals_given": "user_id, week_start, goal_met_minutes",
    "users": "user_id, segment, timezone, age, opted_out, programme_start, training_days",
    "rejected_rows": "source, file, line, reason",
    "source_files": "file, digest, rows_read, rows_rejected",
}
ISSUED = ["goals", "churn_alerts", "churn_risk", "churn_alert_days"]


def unpacked(folder):
    with tarfile.open(Path(__file__).with_name("format_1") / "project.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    (folder / "lake/locks").mkdir()
    return Project(folder)


def rows_of(project, tables, where="true"):
    return {name: project.rows(f"SELECT {columns} FROM {name} WHERE {where} ORDER BY ALL") for name, columns in tables}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return unpacked(tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    return unpacked(tmp_path_factory.mktemp("upgraded")).run("--date", LAST_DAY)


def test_it_is_read_as_it_is(released):
    assert released.rows("SELECT count(*) FROM events") == [(released.manifest.tables["events"].rows,)]
    assert released.cli("verify") == 0
    assert {json.loads(file.read_text())["format"] for file in released.lake.glob("manifests/*")} == {1}


def test_every_landed_row_and_issued_record_is_there(released, upgraded):
    before = rows_of(released, LANDED.items())
    assert all(before.values())
    assert rows_of(upgraded, LANDED.items()) == before
    for name in ISSUED:
        state = released.manifest.tables[name]
        columns = ", ".join(column for column, kind in state.types.items() if not kind.startswith("STRUCT"))
        # New logic may redo the latest day's scores, and its list if nobody has been told of it.
        earlier = "true" if name == "goals" else f"day < '{LAST_DAY}'"
        assert (
            rows_of(upgraded, [(name, columns)], earlier) == rows_of(released, [(name, columns)], earlier) != {name: []}
        )
    assert upgraded.rows("FROM totals ORDER BY ALL") == released.rows("FROM totals ORDER BY ALL") != []
    assert {state.format for state in upgraded.manifest.tables.values()} == {FORMAT}
    assert all(file.checksum for state in upgraded.manifest.tables.values() for file in state.files)


def test_the_goals_that_it_issued_still_hold(released, upgraded):
    latest = f"SELECT user_id, goal_met_minutes, workouts, reason FROM {{}} WHERE week_start > '{LAST_DAY}' ORDER BY 1"
    assert upgraded.rows(latest.format("current_goals")) == released.rows(latest.format("goals")) != []
    assert upgraded.rows("FROM workouts ORDER BY ALL") == released.rows("FROM workouts ORDER BY ALL")


def test_files_sent_again_are_duplicates_and_the_erased_stay_out(upgraded, tmp_path):
    project = upgraded.copy(tmp_path / "app")
    (project.folder / "archived").rename(project.folder / "raw")
    for file in list(project.folder.glob("raw/*/*")):  # with other names and bytes, so that only the rows can tell
        again = file.rename(file.with_stem(f"{file.stem}-again"))
        if again.suffix == ".parquet":
            duckdb.execute(f"COPY (FROM '{again}' ORDER BY ALL DESC) TO '{again}' (COMPRESSION gzip)")
        else:
            again.write_text(again.read_text() + "\n")
    project.run("--date", LAST_DAY, "--until", "ingest")
    tables = [item for item in LANDED.items() if item[0] not in ("rejected_rows", "source_files")]
    assert project.rows("SELECT count(*) FROM source_files") > upgraded.rows("SELECT count(*) FROM source_files")
    assert rows_of(project, tables) == rows_of(upgraded, tables)
    assert traces(project.lake, (project.folder / "erased.txt").read_text()) == []


def test_an_upgrade_is_all_or_nothing_and_can_be_rolled_back(released, tmp_path):
    project, before = unpacked(tmp_path), rows_of(released, LANDED.items())
    with killed(at=lambda name: name.startswith("manifests/")):
        project.cli("run", "--until", "ingest")
    assert project.manifest == released.manifest
    project.run("--until", "ingest")
    assert project.cli("rollback") == 0
    assert rows_of(project, LANDED.items()) == before
    assert rows_of(project.run("--until", "ingest"), LANDED.items()) == before


def test_a_person_can_be_erased_before_the_upgrade(tmp_path):
    project = unpacked(tmp_path)
    assert project.cli("erase", "visitor") == 0
    assert traces(project.lake, "visitor") == traces(project.lake, "tablet") == []
    assert project.run("--until", "ingest").rows("SELECT count(*) FROM events WHERE user_id = 'device:phone'") == [(1,)]


def test_an_opt_out_outlives_a_rollback_to_format_1(tmp_path):
    project = unpacked(tmp_path).configure(bottom='[[sources]]\nkind = "users"\npath = "consent.csv"')
    (tmp_path / "consent.csv").write_text("user_id,opted_out\nvisitor,true\n")
    project.run("--until", "ingest")
    (tmp_path / "consent.csv").unlink()
    assert project.cli("rollback") == 0
    assert project.rows("SELECT count(*) > 0 FROM source_rows") == [(True,)]
    assert project.run("--until", "ingest").rows("SELECT opted_out FROM users WHERE user_id = 'visitor'") == [(True,)]
