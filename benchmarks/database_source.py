"""Taking in synthetic events from PostgreSQL, against psql's COPY TO and then the ingest of that CSV."""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import LAST_DAY, Cost, measure, measure_cli, query
from tests.servers import postgres_server

_FILL = """
CREATE TABLE clicks AS
SELECT 'u' || (n * 7919 % 58000) AS user_id, '{last_day}'::timestamp - ({rows} - n) * interval '3 s' AS "timestamp",
    'screen ' || (n * 31 % 30) AS screen
FROM generate_series(1::bigint, {rows}) AS n;
CREATE INDEX ON clicks ("timestamp")"""
_ONE_MORE_DAY = """
INSERT INTO clicks SELECT user_id, "timestamp" + interval '1 day', screen FROM clicks
WHERE "timestamp" > '{last_day}'::timestamp - interval '1 day'"""


def ingest(folder: Path, place: str) -> Cost:
    folder.mkdir(exist_ok=True)
    (config := folder / "pulsepath.toml").write_text(f'[[sources]]\nkind = "events"\n{place}\n')
    return measure_cli(config, "run", "--until", "ingest")


def main(rows: int) -> None:
    with postgres_server() as server, tempfile.TemporaryDirectory() as scratch:
        url, folder = server.new_database(), Path(scratch)

        def psql(statement: str) -> Cost:
            return measure([server.programs / "psql", url, "--command", statement])

        psql(_FILL.format(rows=rows, last_day=LAST_DAY))
        psql("VACUUM ANALYZE clicks")
        copied = psql(rf"\copy clicks TO '{folder}/clicks.csv' (FORMAT csv, HEADER)")
        from_file = ingest(folder / "file", 'path = "../clicks.csv"')
        print(f"{'COPY TO':<24}{copied}\n{'ingest of that CSV':<24}{from_file}")
        table = f'url = "{url}"\ntable = "clicks"\n'
        with_cursor = f'{table}cursor = "timestamp"'
        for name, place in [("table", table), ("cursor", with_cursor)]:
            cost = ingest(folder / name, place)
            [taken] = query(folder / name / "pulsepath.toml", "SELECT sum(rows_read) AS n FROM source_files")
            ratio = cost.seconds / (copied.seconds + from_file.seconds)
            print(f"{'by ' + name:<24}{cost}: {ratio:.2f} times those two, for {int(taken['n']):,} rows")
        psql(_ONE_MORE_DAY.format(last_day=LAST_DAY))
        print(f"{'the next day, by cursor':<24}{ingest(folder / 'cursor', with_cursor)}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
