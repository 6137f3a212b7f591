"""Whatever shapes a table's rows is in its fingerprint, so that a change to it rebuilds the table."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pulsepath.tables.inputs import Inputs, inputs_of
from pulsepath.tables.logic import logic_of

ROOT = Path(__file__).parents[2]
PRINT = """
from pulsepath.config import Config
from pulsepath.tables.catalog import load_catalog
for unit in load_catalog(Config()).units:
    for name in unit.names:
        print(name, unit.fingerprint)
"""


def test_a_change_to_a_builders_sql_or_code_rebuilds_its_tables_and_no_earlier_one(tmp_path):
    for folder in ("pipelines", "sql"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))

    def fingerprints():
        printed = subprocess.check_output([sys.executable, "-c", PRINT], cwd=tmp_path / "pipelines", text=True)
        return dict(map(str.split, printed.splitlines()))

    before = fingerprints()
    for pattern, comment, table in [
        ("sql/**/screens/figures.sql", "--", "screens"),
        ("sql/**/churn_risk/features.sql", "--", "lifetime_models"),
        ("pipelines/pulsepath/survival/cuts.py", "#", "churn_risk"),
        ("pipelines/pulsepath/sessions/build.py", "#", "sessions"),
    ]:
        [file] = tmp_path.glob(pattern)
        file.write_text(f"{file.read_text()}\n{comment} changed\n")
        after = fingerprints()
        assert after[table] != before[table], pattern
        assert after["events"] == before["events"]
        before = after


def test_a_projects_builder_is_followed_to_its_imports_and_settings(tmp_path, monkeypatch):
    (package := tmp_path / "my_builders").mkdir()
    (package / "__init__.py").write_text("")
    (package / "table.py").write_text("from .helper import gap\n")
    (package / "helper.py").write_text(
        "def gap(run):\n    return run.config.sessions.gap_minutes, run.config.threads\n"
    )
    (package / "unused.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    logic = logic_of("my_builders.table:build", [])
    assert {file.name for file in logic.code} == {"helper.py", "table.py"}
    assert logic.settings == ("sessions.gap_minutes",)


@pytest.mark.parametrize(
    ("query", "tables", "published", "files"),
    [
        ("WITH a AS (FROM b) FROM a JOIN C USING (x)", "b c", "", ""),
        ("WITH a AS (FROM a) FROM a", "a", "", ""),
        ("WITH RECURSIVE r AS (FROM a UNION FROM r) FROM r", "a", "", ""),
        ("SELECT (SELECT 1 FROM a), 'FROM b' FROM published.c WHERE x IN (FROM main.d)", "a d", "c", ""),
        ("FROM (WITH a AS (SELECT 1) FROM a), a", "a", "", ""),
        ("FROM 'a.csv', read_csv(['b/*.csv'], delim = ';'), range(3)", "", "", "a.csv b/*.csv"),
    ],
)
def test_a_querys_inputs(query, tables, published, files):
    assert inputs_of(query) == Inputs(*(frozenset(names.split()) for names in (tables, published, files)))


def test_a_pivot_still_shows_its_table():
    assert "events" in inputs_of("PIVOT events ON screen USING count(*)").mentioned
