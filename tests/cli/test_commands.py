import csv
import io
import json
import stat
import subprocess
import sys
from datetime import UTC, datetime

import duckdb
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.lakes import Project

HEAVY = {"great_expectations", "pgmpy", "sksurv", "sklearn", "numba", "pandas", "airflow", "pyspark"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project.of_clicks(tmp_path_factory.mktemp("cli"))
    project.clicks("a.csv", "007,2026-01-05 10:00:00,=SUM(A1)", "007,2026-01-05 10:01:00,it's <b>")
    return project.run()


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "pulsepath", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_query_gives_each_format(project, capsys):
    sql = "SELECT user_id, ts, screen, -1.5::DOUBLE AS x, NULL AS nothing FROM events ORDER BY ts"
    assert project.cli("query", sql, "--format", "json") == 0
    first = {"user_id": "007", "ts": "2026-01-05 10:00:00", "screen": "=SUM(A1)", "x": -1.5, "nothing": None}
    assert json.loads(capsys.readouterr().out)[0] == first
    assert project.cli("query", sql, "--format", "csv") == 0
    assert list(csv.reader(io.StringIO(capsys.readouterr().out)))[1:] == [
        ["007", "2026-01-05 10:00:00", "'=SUM(A1)", "-1.5", ""],
        ["007", "2026-01-05 10:01:00", "it's <b>", "-1.5", ""],
    ]
    assert project.cli("query", sql) == 0
    assert "it's <b>" in capsys.readouterr().out
    assert project.cli("query", "FROM events WHERE false", "--format", "json") == 0
    assert json.loads(capsys.readouterr().out) == []


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("DROP VIEW events", "read-only"),
        ("COPY events TO 'copy.csv'", "read-only"),
        ("SELECT 1; DROP VIEW events", "one SELECT"),
        ("FROM sesions", 'Did you mean "sessions"'),
        ("SELEC 1", "syntax error"),
    ],
)
def test_a_bad_query_gets_one_line(project, capsys, sql, message):
    assert project.cli("query", sql) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    "arguments", [["run", "--date", "5/1/2026"], ["run", "--until", "nowhere"], ["demo", "--users", "0"], ["fly"]]
)
def test_bad_usage_gets_one_line(project, capsys, arguments):
    with pytest.raises(SystemExit, match="2"):
        project.cli(*arguments)
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_an_empty_user_id_is_not_taken_for_the_whole_report(project):
    assert project.cli("report", "--user", "") == 2


def test_impossible_days_are_refused(project, capsys):
    assert project.cli("run", "--date", "2999-01-01") == 2
    assert project.cli("backfill", "--from", "2026-01-05", "--to", "2026-01-01") == 2
    assert "in the future" in capsys.readouterr().err


def test_a_rerun_with_nothing_new_publishes_nothing(project, capsys):
    version = project.manifest.version
    project.run()
    assert project.manifest.version == version
    assert "Nothing new" in capsys.readouterr().out


@pytest.mark.parametrize("arguments", [["--help"], ["query", "FROM sessions"], ["status", "--help"], ["run"]])
def test_quick_commands_import_nothing_heavy(project, arguments):
    assert not imported_by(*arguments, "--config", project.config_path) & HEAVY


def test_export_writes_each_format_by_its_ending(project, tmp_path):
    for name in ("sessions.csv", "sessions.jsonl", "deep/sessions.PARQUET"):
        assert project.cli("export", "sessions", "--output", tmp_path / name) == 0
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
    path = ["=SUM(A1)", "it's <b>"]
    [row] = csv.DictReader(io.StringIO((tmp_path / "sessions.csv").read_text()))
    assert (row["user_id"], json.loads(row["screens"])) == ("007", path)
    assert project.cli("export", "events", "--output", tmp_path / "events.csv") == 0
    assert ",'=SUM(A1)," in (tmp_path / "events.csv").read_text()
    assert json.loads((tmp_path / "sessions.jsonl").read_text())["screens"] == path
    assert duckdb.read_parquet(str(tmp_path / "deep/sessions.PARQUET")).fetchall() == project.rows("FROM sessions")


def test_a_view_can_be_had_as_parquet(project, tmp_path):
    assert project.cli("export", "user_days", "--output", tmp_path / "days.parquet") == 0
    assert duckdb.read_parquet(str(tmp_path / "days.parquet")).fetchall() == project.rows("FROM user_days") != []


@pytest.mark.parametrize(
    ("table", "name", "message"),
    [("sesions", "a.csv", "'sessions'"), ("contact_details", "a.csv", "no public"), ("events", "a.xlsx", ".parquet")],
)
def test_a_bad_export_gets_one_line_and_no_file(project, tmp_path, capsys, table, name, message):
    assert project.cli("export", table, "--output", tmp_path / name) == 2
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_status_writes_prometheus_text(project, tmp_path):
    assert project.cli("status", "--format", "prometheus", "--output", tmp_path / "lake.prom") == 1
    families = text_string_to_metric_families((tmp_path / "lake.prom").read_text())
    values = {(one.name, one.labels.get("table")): one.value for family in families for one in family.samples}
    assert (values["pulsepath_table_rows", "events"], values["pulsepath_problems", None]) == (2, 1)
    assert values["pulsepath_day_timestamp_seconds", None] == datetime(2026, 1, 5, tzinfo=UTC).timestamp()


def test_a_plain_run_says_that_the_feeds_have_stopped(project, capsys):
    project.run()
    assert "the feeds or the runs have stopped" in capsys.readouterr().err


@pytest.mark.parametrize("pattern", ["data/*/runs-*", "data/*/sessions-*", "manifests/0*1.json", "manifests/*"])
@pytest.mark.parametrize("damage", ["cut short", "deleted"])
def test_status_names_damage_and_is_not_blocked_by_it(project, tmp_path, capsys, pattern, damage):
    copy = project.copy(tmp_path / "app")
    files = sorted(copy.lake.glob(pattern))
    for file in files:
        file.unlink() if damage == "deleted" else file.write_bytes(file.read_bytes()[:100])
    assert copy.cli("status") == 1
    problems = [line for line in capsys.readouterr().out.splitlines() if line.startswith("PROBLEM")]
    assert ("manifests" if pattern == "manifests/*" else files[0].name) in problems[0]


def test_a_damaged_table_gets_one_line_and_stops_no_query_of_another(project, tmp_path, capsys):
    copy = project.copy(tmp_path / "app")
    [file] = copy.lake.glob("data/*/sessions-*")
    file.write_bytes(b"nonsense")
    assert (copy.cli("query", "FROM events"), copy.cli("query", "SELECT count(*) FROM sessions")) == (0, 1)
    [line] = capsys.readouterr().err.splitlines()
    assert file.name in line
