"""A table is checked while the next is built."""

from tests.lakes import Project


def test_a_failed_check_is_reported_and_not_what_it_breaks_downstream(tmp_path, capsys):
    project = Project.of_clicks(tmp_path)
    project.clicks("clicks.csv", "ann,2026-03-01 10:00,home")
    project.declare("divisors", "SELECT 0 AS n", step="ingest", more=", min = 1", n="INTEGER")
    project.declare("quotients", "SELECT if(n = 0, error('zero'), 1) AS n FROM divisors", step="ingest", n="INTEGER")
    assert project.cli("run", "--until", "ingest") == 1
    assert "check failed: table divisors" in capsys.readouterr().err.splitlines()[-1]
    assert project.manifest.day is None
