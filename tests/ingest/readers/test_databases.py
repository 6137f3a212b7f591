import csv
import json
import random
import sqlite3
import sys
from contextlib import closing
from datetime import datetime, timedelta

import psycopg
import pytest

from pulsepath.config.sources import Source
from pulsepath.errors import PulsepathError
from pulsepath.ingest.databases import pull
from tests.ingest.conftest import Project
from tests.servers import free_port, listening, running, wait_for

START = datetime(2024, 3, 1, 12)


class Database:
    def __init__(self, url, connect, folder):
        self.url, self.connect, self.folder, self.stamps = url, connect, folder, []

    def execute(self, *statements):
        with closing(self.connect()) as db:
            for statement in statements:
                db.execute(statement)
            db.commit()

    def pull(self, **settings):
        """The rows of one night's pull."""
        rows = []
        for file in pull(Source(kind="events", url=self.url, **settings), self.folder, self.folder, self.stamps):
            self.stamps.append(file.stamp)
            with (self.folder / file.location).open(newline="") as text:
                rows += csv.DictReader(text)
        return rows


@pytest.fixture(params=["postgresql", "sqlite"])
def database(request, tmp_path):
    if request.param == "sqlite":
        return Database("sqlite:///app.db", lambda: sqlite3.connect(tmp_path / "app.db"), tmp_path)
    url = request.getfixturevalue("postgres").new_database()
    return Database(url, lambda: psycopg.connect(url), tmp_path)


CURSORS = {
    "timestamp": lambda n: f"'{START + timedelta(hours=7 * n)}'",
    "date": lambda n: f"'{(START + timedelta(hours=7 * n)).date()}'",
    "text": lambda n: f"'{START + timedelta(hours=7 * n):%Y-%m-%dT%H:%M:%SZ}'",
    "integer": lambda n: n * 50,
    "bigint": lambda n: (1709294400 + n * 25_000) * 10**9,
}


@pytest.mark.parametrize("column_type", CURSORS)
def test_a_cursor_misses_no_tie_late_commit_or_change_and_reads_little_else(database, column_type):
    rng, spelled, clock = random.Random(column_type), CURSORS[column_type], 100
    database.execute(
        f"CREATE TABLE log (id integer, version integer, seen {column_type})",
        "INSERT INTO log VALUES " + ", ".join(f"({n}, 0, {spelled(n)})" for n in range(clock + 1)),
    )
    taken, n_read = set(), 0
    for night in range(1, 13):
        rows = database.pull(table="log", cursor="seen")
        taken |= {(int(row["id"]), int(row["version"])) for row in rows}
        n_read += len(rows)
        with closing(database.connect()) as db:
            assert set(db.execute("SELECT id, version FROM log")) <= taken
        assert database.pull(table="log", cursor="seen") == []
        clock += rng.randrange(2)
        changes = [
            f"INSERT INTO log VALUES ({1000 + night}, 0, {spelled(clock)})",
            f"INSERT INTO log VALUES ({2000 + night}, 0, {spelled(rng.randrange(clock))})",
            f"INSERT INTO log VALUES ({3000 + night}, 0, NULL)",
            f"UPDATE log SET version = {night}, seen = {spelled(clock)} WHERE id = {rng.randrange(100)}",
            f"UPDATE log SET version = {night} WHERE seen = (SELECT max(seen) FROM log) OR seen IS NULL",
            f"DELETE FROM log WHERE id = {rng.randrange(50)}",
        ]
        database.execute(*(change for change in changes if rng.random() < 0.5))
    assert n_read < 3 * 101


def test_a_transaction_that_is_open_during_a_pull_is_read_by_the_next(postgres, tmp_path):
    url = postgres.new_database()
    database = Database(url, lambda: psycopg.connect(url), tmp_path)
    database.execute("CREATE TABLE log (id serial, seen timestamptz DEFAULT now())")
    with psycopg.connect(url) as slow:
        slow.execute("INSERT INTO log DEFAULT VALUES")
        database.execute("INSERT INTO log DEFAULT VALUES")
        assert [row["id"] for row in database.pull(table="log", cursor="seen")] == ["2"]
    assert "1" in [row["id"] for row in database.pull(table="log", cursor="seen")]


def test_a_table_may_start_empty(database):
    database.execute("CREATE TABLE log (seen timestamp)")
    assert database.pull(table="log", cursor="seen") == []
    database.execute(f"INSERT INTO log VALUES ('{START}')")
    assert database.pull(table="log", cursor="seen") == [{"seen": str(START)}]


def test_odd_names_and_queries_stay_text(database):
    table, column = 'my "log"; DROP 100% :x.y', "it's %s, :when"
    quoted = '"{}"'.format(table.replace('"', '""'))
    database.execute(f'CREATE TABLE {quoted} ("{column}" integer)', f"INSERT INTO {quoted} VALUES (1)")
    assert database.pull(table=table, cursor=column) == [{column: "1"}]
    database.execute(f"INSERT INTO {quoted} VALUES (2)")
    assert database.pull(table=table, cursor=column) == [{column: "2"}]
    query = f"SELECT '10% at 12:00 :noon' AS said FROM {quoted} LIMIT 1 -- a comment"
    assert database.pull(query=query) == [{"said": "10% at 12:00 :noon"}]


def test_a_mistake_names_its_cause_and_no_password(database):
    database.execute("CREATE TABLE log (id text)", "INSERT INTO log VALUES ('private')")
    for settings, cause in [
        ({"table": "lgo"}, "lgo"),
        ({"table": "log", "cursor": "seen"}, "no column 'seen' for its cursor"),
        ({"table": "log", "cursor": "id"}, "must be a number, a time"),
        ({"query": "DELETE FROM log"}, "source events:query"),
    ]:
        with pytest.raises(PulsepathError, match=cause) as error:
            database.pull(**settings)
        assert "s3cret" not in str(error.value)
        assert "private" not in str(error.value)
    assert database.pull(table="log") == [{"id": "private"}]


def test_a_query_that_fails_midway_gives_nothing(postgres, tmp_path):
    database = Database(postgres.new_database(), None, tmp_path)
    with pytest.raises(PulsepathError, match="division by zero"):
        database.pull(query="SELECT 1 / (50000 - n)::int FROM generate_series(1, 60000) AS n")


def test_a_missing_sqlite_file_is_not_made(tmp_path):
    with pytest.raises(PulsepathError, match="no SQLite file"):
        Database("sqlite:///typo.db", None, tmp_path).pull(table="log")
    assert list(tmp_path.iterdir()) == []


def test_nights_from_a_database_lose_nothing_to_a_failed_run(database):
    def click(user, hour, screen):
        return f"INSERT INTO clicks VALUES ('{user}', '2024-03-0{1 + hour // 24} {hour % 24:02}:00:00', '{screen}')"

    database.execute(
        "CREATE TABLE clicks (user_id text, timestamp timestamp, screen text)",
        "CREATE TABLE people (id text, opted_out boolean, born date)",
        "INSERT INTO people VALUES ('007', false, '1980-05-06')",
        click("007", 10, 'a "b",\nc'),
        click("007", 34, "plan"),
    )
    url = f"url = {json.dumps(database.url)}"
    app = Project(
        database.folder,
        f"""[[sources]]\nkind = "events"\n{url}\ntable = "clicks"\ncursor = "timestamp"
        [[sources]]\nkind = "users"\n{url}\nquery = "SELECT id AS user_id, opted_out, born AS birth_date FROM people;"
        """,
        checks=False,
    )
    app.run("events", "users")
    database.execute(click("7", 34, "tie"), click("7", 9, "late"), "ALTER TABLE people RENAME TO moved")
    with pytest.raises(PulsepathError, match="people"):
        app.run("events", "users")
    database.execute("ALTER TABLE moved RENAME TO people", "UPDATE people SET opted_out = true")
    app.run("events", "users")
    assert app.events() == [("7", "late"), ("007", 'a "b",\nc'), ("007", "plan"), ("7", "tie")]
    assert app.rows("SELECT opted_out, year(birth_date) FROM users WHERE user_id = '007'") == [(True, 1980)]
    files = app.rows("FROM source_files ORDER BY file_id")
    assert app.run("events", "users").rows("FROM source_files ORDER BY file_id") == files
    assert "s3cret" not in str(files) + app.said
    assert not any(b"s3cret" in path.read_bytes() for path in (database.folder / "lake").rglob("*") if path.is_file())


def test_a_file_on_another_store_is_read_again_when_it_changes_and_its_token_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    port = free_port()
    server = [sys.executable, "-m", "http.server", port, "--bind", "127.0.0.1", "--directory", tmp_path]
    source = f'[[sources]]\nkind = "events"\npath = "http://127.0.0.1:{port}/clicks.csv?token=s3cret"\n'
    app = Project(tmp_path / "app", source, checks=False)
    with running(server, tmp_path / "log"):
        wait_for(lambda: listening(port), "the server")
        for screen in ("home", "plan"):
            (tmp_path / "clicks.csv").write_text(f"user_id,timestamp,screen\n{screen},2024-03-01,{screen}\n")
            app.run()
    assert app.screens() == ["home", "plan"]
    assert "s3cret" not in str(app.rows("FROM source_files")) + app.said
