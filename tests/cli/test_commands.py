import csv
import io
import json
import subprocess
import sys

import pytest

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
