"""Loading PostgreSQL: a first load against `COPY FROM`, and a night's load against the length of the history.

python -m benchmarks.destinations [--users N] [--days N] [--adbc PYTHON]

The rows are synthetic. Every figure is that of a fresh process, so pulsepath's include its imports.
"""

import argparse
import tempfile
from datetime import timedelta
from pathlib import Path

from benchmarks.harness import LAST_DAY, Cost, measure, measure_python
from pulsepath.lake.manifest import latest
from pulsepath.sqltext import identifier, literal
from tests.outputs.databases import query
from tests.sandbox import Sandbox
from tests.servers import Postgres, postgres_server

TABLE = "user_daily"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=10_000)
    parser.add_argument("--days", type=int, default=1000)
    parser.add_argument("--adbc", metavar="PYTHON", help="of an environment with adbc-driver-postgresql and pyarrow")
    arguments = parser.parse_args()
    with postgres_server() as server, tempfile.TemporaryDirectory() as folder:
        nights = []
        for days in (arguments.days // 10, arguments.days):
            url = server.new_database()
            lake = Sandbox(Path(folder, str(days)), f'[[destinations]]\nurl = "{url}"\ntables = ["{TABLE}"]')
            add_days(lake.build(day=LAST_DAY), arguments.users, range(3, days + 3))
            first = load(lake)
            print(f"First load of {arguments.users * days:,} rows: {first}")
            if days == arguments.days:
                compare(lake, server, url, first, arguments.adbc)
            costs = [load(add_days(lake, arguments.users, range(back, back + 1))) for back in (2, 1, 0)]
            nights.append(sorted(costs, key=lambda cost: cost.seconds)[1])
            print(f"A night on {days} days, the median of three: {nights[-1]}")
            assert query(url, f"SELECT count(*) FROM {TABLE}") == [(arguments.users * (days + 3),)]
    print(f"Ten times the history makes a night's load {nights[1].seconds / nights[0].seconds:.2f} times as dear")


def add_days(lake: Sandbox, users: int, back: range) -> Sandbox:
    given = {"user_id": "printf('u%07d', person)", "day": f"{literal(LAST_DAY)} - CAST(back AS INTEGER)"}
    made_up = {"BOOLEAN": "{} % 2 = 0", "DOUBLE": "{} % 10000 / 7", "DATE": literal(LAST_DAY - timedelta(days=9))}
    columns = []
    for number, (name, kind) in enumerate(latest(lake.store).tables[TABLE].types.items()):
        value = given.get(name) or made_up.get(kind, "{} % 100").format(f"hash(person, back, {number})")
        columns.append(f"{value} AS {identifier(name)}")
    rows = f"SELECT {', '.join(columns)} FROM range({users}) t(person), range({back.start}, {back.stop}) u(back)"
    return lake.put(TABLE, rows, append=True).build(day=LAST_DAY)


def load(lake: Sandbox) -> Cost:
    return measure_python(
        "from pulsepath.config import load_config; from pulsepath.nightly import Request, run_step;"
        f"run_step(load_config({str(lake.folder / 'pulsepath.toml')!r}), 'destinations', Request(), 'benchmark')"
    )


def compare(lake: Sandbox, server: Postgres, url: str, first: Cost, adbc: str | None) -> None:
    """The peers start from a file that is ready, and fill a table with the same columns."""
    csv, parquet = lake.folder / "rows.csv", lake.folder / "rows.parquet"
    with lake.connect() as db:
        db.execute(f"COPY {TABLE} TO {literal(str(csv))} (HEADER false); COPY {TABLE} TO {literal(str(parquet))}")

    def psql(*commands: str) -> Cost:
        return measure(
            [server.programs / "psql", "-1", "-v", "ON_ERROR_STOP=1", *(f"-c{one}" for one in commands), url]
        )

    copy = f"\\copy peer FROM {literal(str(csv))} (FORMAT csv)"
    indexes = ("ALTER TABLE peer ADD PRIMARY KEY (user_id, day)", "CREATE INDEX ON peer (day)")
    for name, commands in {
        "COPY FROM, with no key or index": (f"CREATE TABLE peer (LIKE {TABLE})", copy),
        "COPY FROM, then the same key and index": (f"CREATE TABLE peer (LIKE {TABLE})", copy, *indexes),
    }.items():
        cost = psql(*commands)
        print(f"  {name}: {cost.seconds:.2f} s; the first load is {first.seconds / cost.seconds:.2f} times that")
        psql("DROP TABLE peer")
    if adbc:
        program = (
            "import adbc_driver_postgresql.dbapi as adbc, pyarrow.dataset as files;"
            f"db = adbc.connect({url!r}); rows = files.dataset({str(parquet)!r}).scanner().to_reader();"
            "db.cursor().adbc_ingest('peer', rows); db.commit()"
        )
        print(f"  ADBC, with no key or index: {measure([adbc, '-c', program])}")


if __name__ == "__main__":
    main()
