import shutil

import duckdb
import pytest

from tests.lakes import LAST_DAY, Project

PERSON = "p3rson-to-erase"


def traces(lake, text):
    """Files that hold the text in their name, their bytes or, for Parquet, their decoded rows."""
    found = []
    for path in lake.rglob("*"):
        assert path.exists(), "a link to nothing"
        if path.is_file():
            content = path.read_bytes()
            if path.suffix == ".parquet":
                content += repr(
                    duckdb.sql("SELECT t::VARCHAR FROM read_parquet(?) t", params=[str(path)]).fetchall()
                ).encode()
            if text.encode() in content or text in path.name:
                found.append(path.relative_to(lake).as_posix())
    return found


def test_no_trace_is_left_in_any_version_or_export(sunday, tmp_path):
    project = sunday.copy(tmp_path / "app")
    [(listed,)] = project.rows("SELECT max(user_id) FROM churn_alerts")
    [(exercising,)] = project.rows("SELECT max(user_id) FROM goals WHERE week_start > '2026-03-01'")
    assert project.cli("report", "--user", listed) == 0
    assert any(name.endswith(".csv") for name in traces(project.lake, listed))
    assert any(name.endswith(".jsonl") for name in traces(project.lake, exercising))
    others = f"SELECT count(*) FROM events WHERE user_id NOT IN ('{listed}', '{exercising}')"
    before = project.rows(others)

    assert project.cli("erase", listed, exercising) == 0
    assert traces(project.lake, listed) == traces(project.lake, exercising) == []
    assert project.rows(others) == before
    assert all(not state.files for state in project.manifest.tables.values() if state.emptied_by_erasure)
    assert (project.lake / "exports/churn_alerts/2026-03-01.csv").exists()

    # Going back a night makes the next run read the last files again, with those people's rows in them.
    assert project.cli("rollback") == 0
    project.run("--date", LAST_DAY)
    assert traces(project.lake, listed) == traces(project.lake, exercising) == []
    assert project.rows(others) == before


@pytest.fixture
def project(tmp_path):
    project = Project.of_clicks(tmp_path)
    (tmp_path / "raw" / f"export_{PERSON}.csv").write_text(
        "user_id,device_id,timestamp,screen\n"
        ",their-phone,2026-01-05 09:55:00,welcome\n"
        f"{PERSON},their-phone,2026-01-05 10:00:00,home\n"
        f"{PERSON},their-phone,not a time,home\n"
        f"{PERSON}2,,2026-01-05 10:00:00,home\n".replace(f"{PERSON}2", "someone-else")
    )
    return project


def test_rejected_rows_devices_and_file_names_go_too_and_stay_out(project):
    project.run("--until", "metrics")
    assert project.cli("erase", PERSON) == 0
    assert traces(project.lake, PERSON) == traces(project.lake, "their-phone") == []

    [file] = (project.folder / "raw").iterdir()
    shutil.copy(file, file.with_stem(f"again {PERSON}"))
    project.run("--until", "metrics")
    assert project.rows("SELECT user_id FROM events") == [("someone-else",)]
    assert traces(project.lake, PERSON) == traces(project.lake, "their-phone") == []


def test_a_person_can_be_erased_before_their_files_arrive(project):
    assert project.cli("erase", PERSON) == 0
    project.run("--until", "ingest")
    assert traces(project.lake, PERSON) == []
