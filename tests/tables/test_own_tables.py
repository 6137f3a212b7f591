import re
from pathlib import Path

import pytest

from pulsepath.reference import pages
from pulsepath.tables.templates import render
from tests.lakes import Project

DOCS = Path(__file__).parents[2] / "docs"
PLAIN = """
grain = "One row."
upstream = ["sessions"]
key = ["n"]
[columns]
n = { type = "BIGINT", meaning = "A number." }
"""


@pytest.fixture
def project(tmp_path):
    project = Project.of_clicks(tmp_path)
    project.clicks("a.csv", "ann,2026-01-04 10:00:00,home", "ann,2026-01-05 10:00:00,a", "ann,2026-01-06 10:00:00,a")
    return project


def declare(project, name, declaration, query):
    folder = project.folder / "tables" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "table.toml").write_text(declaration)
    (folder / "query.sql").write_text(query)


def test_the_manuals_table_is_built_checked_and_published(project, capsys):
    files = dict(
        re.findall(r"`tables/weekly_actions/(.*?)`\n\n```\w+\n(.*?)```", (DOCS / "architecture.md").read_text(), re.S)
    )
    declare(project, "weekly_actions", files["table.toml"], files["query.sql"])
    project.run("--until", "publish")
    weeks = project.rows("SELECT week_start::VARCHAR, actions FROM weekly_actions ORDER BY ALL")
    assert weeks == [("2025-12-29", 1), ("2026-01-05", 2)]
    assert project.cli("dictionary") == 0
    assert "Actions in the week. [events]" in capsys.readouterr().out

    declare(project, "weekly_actions", files["table.toml"], files["query.sql"].replace("sum(", "max("))
    assert project.cli("run") == 1
    assert "table weekly_actions, column actions, rule 'the weeks add up to the days'" in capsys.readouterr().err
    assert project.rows("SELECT sum(actions) FROM weekly_actions") == [(3,)]


def test_a_warning_is_logged_and_does_not_stop_the_run(project, capsys):
    declare(project, "mine", PLAIN + '[[checks]]\nrule = "is small"\nlevel = "warn"\nholds = "n < 2"', "SELECT 5 AS n")
    project.run("--until", "publish")
    assert "warning: table mine, rule 'is small': broken by 1 row(s)" in capsys.readouterr().err
    assert project.rows("SELECT level, failing_rows FROM check_results WHERE rule = 'is small'") == [("warn", 1)]


@pytest.mark.parametrize(("value", "kind"), [("0.4", "INTEGER"), ("'2.5'", "BIGINT"), ("[1, 1.5]", "SMALLINT[]")])
@pytest.mark.parametrize("refresh", ["snapshot", "view"])
def test_a_fraction_is_never_rounded_into_a_whole_number(project, capsys, value, kind, refresh):
    project.declare("mine", f"SELECT {value} AS share FROM events", share=kind, step="ingest", refresh=refresh)
    assert project.cli("run", "--until", "ingest") == 1
    assert "mine" in capsys.readouterr().err.splitlines()[-1]


def test_a_views_limits_are_checked(project, capsys):
    project.declare("mine", "SELECT 5 AS n FROM events", n="INTEGER", more=", max = 4", step="ingest", refresh="view")
    assert project.cli("run", "--until", "ingest") == 1
    assert "table mine, column n, rule 'is at most 4': broken by 3 row(s)" in capsys.readouterr().err


def test_a_file_that_a_table_reads_is_found_beside_the_config_and_watched(project, monkeypatch, tmp_path_factory):
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    Path("plans.csv").write_text("price\n99\n")
    project.declare("plans", "FROM read_csv('plans.csv')", price="INTEGER", step="ingest")
    for price in (1, 2):
        (project.folder / "plans.csv").write_text(f"price\n{price}\n")
        assert project.run("--until", "ingest").rows("FROM plans") == [(price,)]


def test_sql_prints_a_query_that_gives_the_table(project, capsys):
    project.run("--until", "metrics")
    capsys.readouterr()
    assert project.cli("sql", "users") == project.cli("sql", "sessions") == 0
    assert "is built in Python" in capsys.readouterr().out
    project.declare("mine", "SELECT count(*) AS n FROM events WHERE day < {{ day }}", n="BIGINT")
    assert project.cli("sql", "mine") == 0
    assert project.rows(capsys.readouterr().out) == [(2,)]
    assert project.cli("sql", "mien") == 2


def test_a_failed_cast_does_not_quote_the_value(project, capsys):
    declare(project, "mine", PLAIN, "SELECT user_id AS n FROM sessions")
    assert project.cli("run") == 1
    error = capsys.readouterr().err.splitlines()[-1]
    assert "could not build mine" in error
    assert "ann" not in error


@pytest.mark.parametrize(
    ("name", "declaration", "message"),
    [
        ("mine", PLAIN.replace('key = ["n"]', ""), "needs a 'key' or at least one check"),
        ("mine", PLAIN.replace("sessions", "sesions"), "did you mean 'sessions'?"),
        ("mine", PLAIN.replace('["n"]', '["m"]'), "'m' is not one of the table's columns"),
        ("mine", 'step = "ingest"\n' + PLAIN, "does not come after 'sessions'"),
        ("sessions", PLAIN, "already has a table called 'sessions'"),
        ("My Table", PLAIN, "lower-case letters"),
    ],
)
def test_a_bad_declaration_is_a_config_error(project, capsys, name, declaration, message):
    declare(project, name, declaration, "SELECT 1 AS n")
    assert project.cli("run") == 2
    assert message in capsys.readouterr().err


def test_values_in_templates_stay_values():
    template = '{% macro m(x) %}f({{ x }}){% endmacro %}{{ m(text) }} {{ text | name }} {{ "<\'" }}'
    assert render(template, text="a'; \"b") == "f('a''; \"b') \"a'; \"\"b\" '<'''"


@pytest.mark.parametrize("page", ["config.md", "data-dictionary.md", "lineage.md"])
def test_the_generated_pages_are_current(page):
    assert (DOCS / page).read_text() == pages()[page], "run `make docs`"
