"""From one PostgreSQL schema to another, by config alone."""

import os
import re
import shlex
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg
import pytest

from pulsepath.cli import main
from pulsepath.lake.store import open_store
from pulsepath.outputs.table_file import public_tables
from tests.lakes import Project
from tests.outputs.databases import differing_tables, query

DOCS = Path(__file__).parents[2] / "docs"
YESTERDAY = datetime.now(UTC).date() - timedelta(days=1)
EXERCISE = '[[sources]]\nkind = "activity"\nurl = "${APP_DB}"\nquery = "SELECT * FROM exercise"'


def block(language, page="databases.md"):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def arrive(url, first, last):
    """Twenty people come and exercise every day, and two others stopped a week ago. Days count back from yesterday."""
    days = f"people, generate_series({last}, {first}) AS back, CAST(DATE '{YESTERDAY}' - back AS DATE) AS day"
    present = "id NOT LIKE 'lapsed%' OR back >= 7"
    clicks = f"SELECT id, (day + TIME '10:00') AT TIME ZONE 'UTC', 'home' FROM {days} WHERE {present}"
    query(url, f"INSERT INTO clicks (user_id, created_at, screen) {clicks}")
    query(url, f"INSERT INTO exercise SELECT id, day, 20, 0 FROM {days} WHERE {present}")


def test_the_manuals_page_and_then_late_rows_an_erasure_and_a_rollback(postgres, tmp_path, monkeypatch, capsys):
    if not shutil.which("psql"):
        pytest.skip("needs psql")
    url, project = postgres.new_database(), Project(tmp_path)
    monkeypatch.setenv("APP_DB", url), monkeypatch.setenv("WAREHOUSE", url), monkeypatch.chdir(tmp_path)
    with psycopg.connect(url) as db:
        db.execute(block("sql")[0])
        db.execute("CREATE TABLE exercise (user_id text, day date, moderate_minutes int, vigorous_minutes int)")
        for person in [*(f"u{number}" for number in range(20)), "lapsed1", "lapsed2"]:
            db.execute("INSERT INTO people VALUES (%s, 'BE', %s)", [person, f"{person}@example.org"])
    arrive(url, 35, 1)
    project.config_path.write_text(block("toml")[0])
    project.configure(bottom="[feed]\nmax_lag_days = 3")  # for a test that runs across midnight
    *ours, theirs = (shlex.split(os.path.expandvars(line)) for line in block("sh")[0].splitlines())
    assert [main(command[1:]) for command in ours] == [0, 0]
    assert "(35 rows)" in subprocess.run(theirs, capture_output=True, text=True, check=True).stdout
    listed = "SELECT user_id, contact_fields->>'email' FROM pulsepath.churn_alerts ORDER BY 1"
    assert query(url, listed) == [("lapsed1", "lapsed1@example.org"), ("lapsed2", "lapsed2@example.org")]
    assert query(url, "SELECT to_regclass('pulsepath.events'), to_regclass('pulsepath.contact_details')") == [
        (None, None)
    ]

    tables = public_tables(project.manifest)
    project.config_path.write_text(project.config_path.read_text().replace("schema =", f"tables = {tables}\nschema ="))
    project.configure(bottom=EXERCISE)

    def differing():
        return differing_tables(open_store(project.lake), url, tables, "pulsepath")

    late = "SELECT actions FROM pulsepath.user_daily WHERE user_id = 'u1' ORDER BY day LIMIT 1"
    arrive(url, 0, 0)
    query(url, "INSERT INTO clicks (user_id, created_at, screen) SELECT 'u1', min(created_at), 'late' FROM clicks")
    project.run()
    assert (query(url, late), differing()) == ([(2,)], [])
    assert query(url, "SELECT count(DISTINCT user_id) FROM pulsepath.goals")[0][0] >= 20
    for command in block("sh", "exports.md")[0].splitlines() + block("sh", "exports.md")[1].splitlines():
        assert main(shlex.split(command)[1:]) == 0

    assert project.cli("erase", "lapsed1") == 0
    assert differing() == []
    assert project.cli("rollback") == 0
    assert (query(url, late), query(url, listed), differing()) == ([(1,)], [("lapsed2", "lapsed2@example.org")], [])
    dump = [postgres.programs / "pg_dump", "--schema=pulsepath", url]
    assert "lapsed1" not in subprocess.run(dump, capture_output=True, text=True, check=True).stdout

    printed = "".join(capsys.readouterr()).encode()
    stored = (file.read_bytes() for file in project.lake.rglob("*") if file.is_file())
    assert not any(postgres.password.encode() in content for content in (printed, *stored))
