"""What is written is what is read, whatever its type, and the files say truly what they hold."""

from datetime import date

import duckdb
import pytest

from pulsepath.config import Config
from pulsepath.lake.manifest import TableState
from pulsepath.lake.store import open_store
from pulsepath.lake.views import open_duckdb, select_files
from pulsepath.lake.writer import Writer, shard_of
from pulsepath.tables.catalog import load_catalog

OF_PROJECTS = {
    "INTERVAL": "to_days(i)",
    "DECIMAL(18,3)": "i / 8",
    "TIMESTAMP WITH TIME ZONE": "to_timestamp(i)",
    "TIME": "make_time(i, 1, 2.5)",
    "UUID": "md5(i::VARCHAR)",
    "JSON": "{'n': i}",
    "STRUCT(n INTEGER, wait INTERVAL)": "{'n': i, 'wait': to_hours(i)}",
    "MAP(VARCHAR, INTEGER)": "MAP {'a, b=c': i}",
    "VARCHAR[]": "['x', NULL, i::VARCHAR]",
}


@pytest.fixture
def write(tmp_path):
    store = open_store(tmp_path)
    with open_duckdb() as db:

        def write(query, shards=1, **declared):
            state = TableState(**declared)
            files = Writer(store, "data/run", shards, date(2026, 3, 15)).write(db, "table", state, query)
            return files, lambda some=files: db.sql(select_files(store, state.types, some))

        write.db = db
        yield write


def test_our_types_keep_their_names(write):
    kinds = {column.type for table in load_catalog(Config()).tables.values() for column in table.columns.values()}
    types = {f"c{number}": kind for number, kind in enumerate(sorted(kinds))}
    _, read = write("SELECT " + ", ".join(f"NULL AS {name}" for name in types), types=types)
    assert read().types == [write.db.type(kind) for kind in types.values()]


@pytest.mark.parametrize("kind", OF_PROJECTS)
def test_a_projects_values_come_back_as_they_were(write, kind):
    query = f"SELECT CAST(CASE WHEN i <> 2 THEN {OF_PROJECTS[kind]} END AS {kind}) AS value FROM range(4) AS numbers(i)"
    _, read = write(query, types={"value": kind}, of_project=True)
    assert read().types == [write.db.type(kind)]
    assert read().select("value::VARCHAR").fetchall() == write.db.sql(query).select("value::VARCHAR").fetchall()


def test_a_value_that_is_not_a_number_is_found_by_a_filter(write):
    _, read = write("SELECT unnest([0.25, 'nan'::DOUBLE]) AS share", types={"share": "DOUBLE"})
    assert read().filter("share > 1").count("*").fetchall() == [(1,)]


def test_each_file_holds_one_shard_and_says_its_days(write):
    query = "SELECT i % 999 AS user_id, DATE '2024-12-01' + (i % 470)::INTEGER AS day FROM range(200_000) AS numbers(i)"
    files, read = write(query, shards=3, types={"user_id": "VARCHAR", "day": "DATE"}, sharded=True, dated_by="day")
    assert len(files) == 3 * 5  # two years, and three recent months
    assert sum(file.rows for file in files) == 200_000
    for file in files:
        found = read([file]).aggregate(f"list(DISTINCT {shard_of('user_id', 3)}), min(day), max(day), count(*)")
        assert found.fetchall() == [([file.shard], file.first_day, file.last_day, file.rows)]


def test_a_stray_row_does_not_make_a_table_look_small(write):
    query = "SELECT DATE '2020-01-01' + 400 * sign(i)::INTEGER AS day FROM range(50_000) AS numbers(i)"
    _, read = write(query, types={"day": "DATE"}, dated_by="day")
    [(_, plan)] = write.db.execute(f"EXPLAIN (FORMAT json) {read().sql_query()}").fetchall()
    assert '"Estimated Cardinality": "99998"' in plan


def test_an_error_in_a_late_row_keeps_its_kind(write):
    with pytest.raises(duckdb.ConversionException):
        write("SELECT if(i < 9_000_000, '1', 'secret') AS n FROM range(9_000_001) AS numbers(i)", types={"n": "BIGINT"})
