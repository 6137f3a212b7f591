"""Loading real PostgreSQL and SQLite databases, from rows that the tests supply."""

import json
import math
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from datetime import date, timedelta

import psycopg
import pytest

from pulsepath.errors import ConfigError, PulsepathError
from pulsepath.operations.status import lake_status
from pulsepath.operations.upkeep import upkeep
from tests.outputs.databases import differing_tables, query
from tests.outputs.lakes import do
from tests.sandbox import Sandbox
from tests.servers import wait_for

pytestmark = pytest.mark.usefixtures("one_catalog")

DAY = date(2026, 3, 1)
ODD = 'a "b"; DROP TABLE x; -- %s %(y)s :z ?'
LONG = "é" * 40
NOTES = f"""
grain = "It's 100% a note; :one of many."
refresh = "history"
key = ["user_id", "day"]
[columns]
user_id = {{ type = "VARCHAR", meaning = "Who's there, in 50% of cases." }}
day = {{ type = "DATE", meaning = "When." }}
'{ODD}' = {{ type = "VARCHAR", nullable = true, meaning = "Anything." }}
"{LONG}1" = {{ type = "UBIGINT", nullable = true, meaning = "Wide." }}
"{LONG}2" = {{ type = "FLOAT", nullable = true, meaning = "Narrow." }}
nested = {{ type = "STRUCT(x DOUBLE, \\"a b\\" MAP(VARCHAR, VARCHAR))[]", nullable = true, meaning = "Deep." }}
"""
TOTALS = 'grain = "One row."\nkey = ["n"]\ncolumns.n = { type = "BIGINT", meaning = "The number of notes." }'


@pytest.fixture(params=["postgresql", "sqlite"])
def url(request, tmp_path, monkeypatch):
    is_file = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/out/copy.db" if is_file else request.getfixturevalue("postgres").new_database()
    monkeypatch.setenv("WAREHOUSE", url)
    return url


on_postgres = pytest.mark.parametrize("url", ["postgresql"], indirect=True)


def sandbox(folder, settings='tables = ["notes", "totals"]'):
    for name, declaration in {"notes": NOTES, "totals": TOTALS}.items():
        (folder / "tables" / name).mkdir(parents=True, exist_ok=True)
        (folder / "tables" / name / "table.toml").write_text(declaration)
        (folder / "tables" / name / "query.sql").write_text("SELECT 1")
    return Sandbox(folder, f'[[destinations]]\nurl = "${{WAREHOUSE}}"\n{settings}', checks=False)


def publish(lake, rows, append=False):
    before = lake.rows("SELECT count(*) FROM notes")[0][0] if append else 0
    return lake.put("notes", rows, append=append).put("totals", [{"n": before + len(rows)}]).build(day=DAY)


def notes(*days, users=("ann", "bob")):
    return [{"user_id": user, "day": DAY - timedelta(back)} for back in days for user in users]


def load(lake):
    return do(lake, "destinations").notes


def test_odd_names_and_values_stay_as_they_are(tmp_path, url):
    texts = ["", None, "\\.", 'a,"b"\r\nc', "\\N", "=1+1", "'); DROP TABLE notes; --", "😀", "nul\0"]
    nested = [{"x": math.nan, "a b": None}, None, {"x": 0.5, "a b": None}]
    rest = {"day": DAY, f"{LONG}2": 0.1, "nested": nested, f"{LONG}1": str(2**64 - 1)}
    lake = publish(sandbox(tmp_path), [{"user_id": str(n), ODD: text} | rest for n, text in enumerate(texts)])
    load(lake)
    rows = query(url, "SELECT * FROM notes ORDER BY user_id")
    assert [row[2] for row in rows] == [*texts[:-1], "nul\ufffd"]
    *_, wide, narrow, deep = rows[0]
    assert (int(wide), narrow) == (2**64 - 1, lake.rows(f'SELECT "{LONG}2" FROM notes')[0][0])
    assert (json.loads(deep) if isinstance(deep, str) else deep) == [{"x": None, "a b": None}, *nested[1:]]
    with pytest.raises((psycopg.IntegrityError, sqlite3.IntegrityError)):
        query(url, "INSERT INTO notes SELECT * FROM notes")


def test_only_the_days_that_changed_are_sent(tmp_path, url):
    lake = publish(sandbox(tmp_path), notes(*range(1, 400)))
    assert load(lake) == ["destinations[1]: sent 799 rows, to 2 of 2 tables"]
    assert load(lake) == []
    publish(lake, [*notes(0), *notes(200, users=["late"])], append=True)
    assert load(lake) == ["destinations[1]: sent 6 rows, to 2 of 2 tables"]
    upkeep(lake.config)
    assert load(lake) == []
    publish(lake, notes(*range(2, 400)))
    assert load(lake) == ["destinations[1]: sent 3 rows, to 2 of 2 tables"]
    assert differing_tables(lake.store, url, ["notes", "totals"]) == []


def test_a_table_that_was_dropped_or_emptied_there_is_filled_again(tmp_path, url):
    load(lake := publish(sandbox(tmp_path), notes(1, 2)))
    query(url, "DROP TABLE notes"), query(url, "DELETE FROM totals")
    load(lake)
    assert differing_tables(lake.store, url, ["notes", "totals"]) == []


def test_a_table_that_is_no_longer_chosen_is_emptied(tmp_path, url):
    load(publish(sandbox(tmp_path), notes(1)))
    load(sandbox(tmp_path, 'tables = ["totals"]'))
    assert (query(url, "SELECT * FROM notes"), query(url, "SELECT * FROM totals")) == ([], [(2,)])


@pytest.mark.parametrize("in_place_of_ours", [False, True])
def test_a_table_that_someone_else_made_is_not_touched(tmp_path, url, in_place_of_ours):
    lake = publish(sandbox(tmp_path), notes(1))
    (tmp_path / "out").mkdir()
    if in_place_of_ours:
        load(lake), query(url, "DROP TABLE totals")
    query(url, "CREATE TABLE totals AS SELECT 77 AS n")
    with pytest.raises(ConfigError, match="'totals' that pulsepath did not make"):
        load(publish(lake, notes(1, 2)))
    assert (query(url, "SELECT * FROM totals"), query(url, "SELECT count(*) FROM notes")) == ([(77,)], [(4,)])


def test_another_lake_cannot_take_the_tables_over(tmp_path, url):
    load(publish(sandbox(tmp_path / "one"), notes(1)))
    with pytest.raises(ConfigError, match="another lake's tables"):
        load(publish(sandbox(tmp_path / "other"), notes(1, 2)))
    assert query(url, "SELECT * FROM totals") == [(2,)]


def test_a_view_outlives_new_columns_and_a_key_too_long_to_index(tmp_path, url):
    load(lake := publish(sandbox(tmp_path), notes(1)))
    query(url, "CREATE VIEW mine AS SELECT user_id, nested FROM notes")
    changed = NOTES.replace("nested =", "added =").replace("UBIGINT", "DATE")
    (tmp_path / "tables" / "notes" / "table.toml").write_text(changed)
    load(publish(lake, notes(1, 2)))
    assert query(url, "SELECT count(*), count(added) FROM notes") == [(4, 0)]
    query(url, "DROP VIEW mine"), query(url, "CREATE VIEW mine AS SELECT user_id FROM notes")
    long_id = "".join(f"{hash((n,)):x}" for n in range(400))
    load(publish(lake, notes(3, users=[long_id]), append=True))
    assert sorted(query(url, "SELECT DISTINCT user_id FROM mine")) == sorted([("ann",), ("bob",), (long_id,)])
    assert load(lake) == []


@on_postgres
def test_comments_and_grants_are_there_in_a_schema_of_its_own(tmp_path, url):
    lake = sandbox(tmp_path, 'tables = ["notes"]\nschema = "My %s \\"app\\""')
    load(publish(lake, notes(1)))
    table = '"My %s ""app""".notes'
    query(url, f"GRANT SELECT ON {table} TO pg_monitor")
    load(publish(lake, notes(2, 3)))
    [(comment, column, granted)] = query(
        url,
        f"SELECT obj_description(t), col_description(t, 1), has_table_privilege('pg_monitor', t, 'SELECT') "
        f"FROM CAST('{table}' AS regclass) AS t",
    )
    assert comment.startswith("It's 100% a note; :one of many.")
    assert (column, granted) == ("Who's there, in 50% of cases.", True)


@on_postgres
@pytest.mark.parametrize("fault", ["the run is killed", "the server stops"])
def test_a_load_that_is_cut_short_shows_nothing_and_the_next_catches_up(tmp_path, url, postgres, fault):
    both = "SELECT (SELECT count(*) FROM notes), (SELECT n FROM totals)"
    load(lake := publish(sandbox(tmp_path), notes(1)))
    publish(lake, notes(2, 3))
    step = f"run_step(load_config({str(tmp_path / 'pulsepath.toml')!r}), 'destinations', Request(), 'cut')"
    program = f"from pulsepath.config import load_config; from pulsepath.nightly import Request, run_step; {step}"
    # The load gets through `notes`, and then waits for this lock.
    with closing(psycopg.connect(url)) as blocker:
        blocker.execute("LOCK TABLE totals IN EXCLUSIVE MODE")
        with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE, text=True) as loading:
            wait_for(lambda: query(url, "SELECT 1 FROM pg_locks WHERE NOT granted"), "the load", seconds=60)
            assert query(url, both) == [(2, 2)]
            loading.kill() if fault == "the run is killed" else postgres.stop()
            printed = loading.communicate()[1]
    problems = " ".join(lake_status(lake.config).problems)
    if fault == "the server stops":
        postgres.start()
    assert "destinations[1]" in problems
    assert postgres.password not in problems + printed
    assert query(url, both) == [(2, 2)]
    load(lake)
    assert query(url, both) == [(4, 4)]
    assert "destinations[1]" not in " ".join(lake_status(lake.config).problems)


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
def test_a_failed_load_leaves_a_sqlite_file_as_it_was(tmp_path, url):
    load(lake := publish(sandbox(tmp_path), notes(1)))
    assert stat.S_IMODE((tmp_path / "out" / "copy.db").stat().st_mode) == 0o600
    query(url, "CREATE TRIGGER refuse BEFORE INSERT ON totals BEGIN SELECT raise(ABORT, 'no'); END")
    with pytest.raises(PulsepathError, match="the next run tries again"):
        load(publish(lake, notes(2, 3)))
    assert query(url, "SELECT (SELECT count(*) FROM notes), (SELECT n FROM totals)") == [(2, 2)]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://pulsepath:wrongs3cret@127.0.0.1:{port}/postgres", "password authentication failed"),
        ("postgresql://pulsepath:a@s3cret@127.0.0.1:{port}/postgres", "%40"),
        ("nothing://me:s3cret@127.0.0.1:{port}/db", "needs a driver"),
        ("s3cret", "the url is not like"),
    ],
)
def test_a_bad_url_is_named_and_its_password_is_nowhere(tmp_path, postgres, monkeypatch, url, message):
    monkeypatch.setenv("WAREHOUSE", url.format(port=postgres.port))
    lake = publish(sandbox(tmp_path), notes(1))
    with pytest.raises(PulsepathError, match=message) as failure:
        load(lake)
    assert "s3cret" not in str(failure.value)
    assert not any(b"s3cret" in file.read_bytes() for file in lake.store.folder.rglob("*") if file.is_file())
