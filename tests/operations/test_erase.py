import shutil

import pytest

from pulsepath import nightly
from tests.lakes import LAST_DAY, Project, killed, traces

PERSON = "p3rson-to-erase"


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


def test_an_id_in_the_configs_exclusions_is_not_kept_either(project):
    project.configure(bottom=f'[ingest]\nexclude_users = ["{PERSON}"]').run("--until", "ingest")
    assert project.cli("erase", PERSON) == 0
    assert traces(project.lake, PERSON) == traces(project.run("--until", "ingest").lake, PERSON) == []


def test_an_unknown_id_is_reported_and_still_kept_out(tmp_path, capsys):
    project = Project.of_clicks(tmp_path)
    assert project.cli("erase", "ann") == 1
    assert not project.lake.exists()

    project.clicks("a.csv", "ann,2026-01-05 10:00:00,home", "1234.0,2026-01-05 10:00:00,home")
    project.run("--until", "ingest")
    capsys.readouterr()
    assert project.cli("erase", "ANN", "1234.0") == 1
    said = capsys.readouterr()
    assert "no such person was found for id number 1 of those given" in said.err
    assert "Erased 1 user id(s)" in said.err
    assert project.rows("SELECT user_id FROM events") == [("ann",)]

    project.clicks("b.csv", "ANN,2026-01-05 11:00:00,home", "1234,2026-01-05 11:00:00,home")
    assert project.run("--until", "ingest").rows("SELECT user_id FROM events") == [("ann",)]


def test_someone_who_shares_the_device_loses_nothing(tmp_path):
    project, header = Project.of_clicks(tmp_path), "user_id,device_id,timestamp,screen\n"
    first = (
        ",kiosk,2026-01-05 07:59:00,carls-door\ncarl,kiosk,2026-01-05 08:00:00,home\n"
        ",kiosk,2026-01-06 09:00:00,welcome\ndora,kiosk,2026-01-06 09:02:00,home\n"
    )
    (tmp_path / "raw/a.csv").write_text(header + first)
    assert project.run("--until", "ingest").cli("erase", "carl") == 0
    assert project.rows("SELECT user_id, count(*) FROM events GROUP BY ALL") == [("dora", 2)]

    later = ",kiosk,2026-01-07 09:00:00,welcome\ndora,kiosk,2026-01-07 09:02:00,home\n"
    (tmp_path / "raw/b.csv").write_text(header + first + later)
    assert project.run("--until", "ingest").rows("SELECT user_id, count(*) FROM events GROUP BY ALL") == [("dora", 4)]
    assert traces(project.lake, "carl") == []


@pytest.mark.parametrize("after_commit", [False, True])
def test_an_erasure_killed_at_its_commit_survives_a_rollback(project, after_commit):
    project.run("--until", "ingest")
    project.clicks("b.csv", "someone-else,2026-01-06 10:00:00,home")
    project.run("--until", "ingest")
    with killed(at=lambda name: name.startswith("manifests/"), just_after=after_commit):
        project.cli("erase", PERSON)
    assert project.cli("rollback", "--to", 1) == 0
    assert project.rows("SELECT user_id FROM events") == [("someone-else",)]
    assert traces(project.lake, PERSON) == []


@pytest.mark.parametrize("as_task", [False, True])
def test_a_run_or_a_task_finishes_an_erasure_that_was_killed(project, as_task):
    project.run("--until", "ingest")
    with killed(at=lambda name: name.startswith("manifests/")):
        project.cli("erase", PERSON)
    assert traces(project.lake, PERSON)
    if as_task:
        nightly.run_step(project.config, "ingest", nightly.Request(), "night")
    else:
        project.run("--until", "ingest")
    assert traces(project.lake, PERSON) == []


def test_the_engine_keeps_them_out_of_a_projects_own_tables(tmp_path):
    project = Project.of_clicks(tmp_path)
    project.clicks("a.csv", *(f"{user},2026-01-05 10:00:00,home" for user in (PERSON, "bob", "cat")))
    (tmp_path / "crm.csv").write_text(f"member,plan\n{PERSON},gold\nbob,free\n")
    pairs = "SELECT a.user_id, b.user_id AS buddy FROM events AS a JOIN events AS b ON a.user_id < b.user_id"
    project.declare("pairs", pairs, user_id="VARCHAR", buddy="VARCHAR", step="ingest")
    project.declare("crm", "FROM 'crm.csv'", member="VARCHAR", plan="VARCHAR", step="ingest", refresh="view")
    invited = f"SELECT 'bob' AS user_id, '{PERSON}' AS host, ['cat', '{PERSON}'] AS friends"
    project.declare("invited", invited, user_id="VARCHAR", host="VARCHAR?", friends="VARCHAR[]", step="ingest")
    assert project.run("--until", "ingest").cli("erase", PERSON) == 0
    assert traces(project.lake, PERSON) == []

    project.clicks("b.csv", "bob,2026-01-06 10:00:00,home")
    project.run("--until", "ingest")
    assert traces(project.lake, PERSON) == []
    assert project.rows("SELECT DISTINCT * FROM pairs") == [("bob", "cat")]
    assert project.rows("FROM crm") == [("bob", "free")]
    assert project.rows("FROM invited") == [("bob", None, ["cat"])]
