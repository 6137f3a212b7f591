"""Writing rows as new Parquet files, one for each shard and period."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import duckdb

from pulsepath.lake.checksum import checksum
from pulsepath.lake.manifest import WHOLE, DataFile, TableState, token
from pulsepath.lake.plans import is_scan
from pulsepath.lake.store import Store
from pulsepath.lake.views import cast_columns, select_files
from pulsepath.sqltext import identifier, literal

_RECENT = timedelta(days=62)


def shard_of(user_id: str, shards: int) -> str:
    """SQL for a user's shard. SHA-1, because DuckDB's own hash may change between its releases."""
    return f"CAST(CAST('0x' || left(sha1({user_id}), 8) AS UINTEGER) % {shards} AS INTEGER)" if shards > 1 else "0"


@dataclass(frozen=True)
class Writer:
    """Recent days are filed by month and older ones by year, so that a late row rewrites little."""

    store: Store
    folder: str
    shards: int
    today: date

    def write(
        self,
        db: duckdb.DuckDBPyConnection,
        name: str,
        state: TableState,
        query: str,
        *,
        shard: int | None = None,
        may_be_large: bool = True,
    ) -> list[DataFile]:
        """Rows of a sharded table go to `shard`, or without one, to their user's.

        Rows that `may_be_large` are streamed if that is safe. For a few, asking costs more than holding them.
        """
        if not state.sharded:
            shard = WHOLE
        elif self.shards == 1:
            shard = 0
        keys = {} if shard is not None else {"_shard": shard_of("user_id", self.shards)}
        if state.dated_by:
            day = identifier(state.dated_by)
            keys["_period"] = (
                f"year({day}) * 100 + CASE WHEN {day} >= {literal(self._monthly_from)} THEN month({day}) ELSE 0 END"
            )
        columns = ", ".join(["*", *(f"{value} AS {key}" for key, value in keys.items())])
        partition = f", PARTITION_BY ({', '.join(keys)})" if keys else ""
        typed = f"(SELECT {cast_columns(state.types)} FROM (\n{query}\n))"
        with (
            self.store.scratch() as scratch,
            _held(db, typed) if keys and not (may_be_large and is_scan(db, typed)) else nullcontext(typed) as source,
        ):
            written = db.execute(
                f"COPY (SELECT {columns} FROM {source})"
                f" TO {literal(str(scratch / 'rows'))} ({_encoding(state)}, RETURN_STATS{partition})"
            ).fetchall()
            files = []
            for local, rows, _, _, statistics, partition_keys, *_ in written:
                if rows:
                    days = statistics[identifier(state.dated_by)] if state.dated_by else {}
                    with Path(local).open("rb") as content:
                        summed = checksum(content)
                    file = DataFile(
                        path=f"{self.folder}/{name}-{token()}.parquet",
                        rows=rows,
                        shard=int(partition_keys["_shard"]) if shard is None else shard,
                        first_day=days.get("min"),
                        last_day=days.get("max"),
                        size=Path(local).stat().st_size,
                        checksum=summed,
                    )
                    self.store.put(Path(local), file.path)
                    files.append(file)
        return files

    def without(
        self, db: duckdb.DuckDBPyConnection, name: str, state: TableState, file: DataFile, condition: str
    ) -> list[DataFile]:
        """The file's rows for which the condition is not true."""
        rows = select_files(self.store, state.types, [file])
        return self.write(db, name, state, f"FROM ({rows}) WHERE ({condition}) IS NOT TRUE", shard=file.shard)

    def compact(self, db: duckdb.DuckDBPyConnection, name: str, state: TableState, *, at_least: int) -> list[DataFile]:
        """The same rows, with the files of a shard and period merged wherever there are `at_least` of them."""
        groups: dict[tuple[int, int], list[DataFile]] = {}
        for file in state.files:
            groups.setdefault((file.shard, self._period(file.first_day)), []).append(file)
        files: list[DataFile] = []
        for (shard, _), group in groups.items():
            small = _worth_merging(group)
            if len(small) >= at_least:
                rows = select_files(self.store, state.types, small)
                merged = self.write(db, name, state, rows, shard=shard)
                group = [file for file in group if file not in small] + merged
            files += group
        return files

    @property
    def _monthly_from(self) -> date:
        return (self.today - _RECENT).replace(day=1)

    def _period(self, day: date | None) -> int:
        return 0 if day is None else day.year * 100 + (day.month if day >= self._monthly_from else 0)


def _encoding(state: TableState) -> str:
    """Version 2 makes times and counters several times smaller, but older Spark cannot read its floats."""
    has_floats = any("DOUBLE" in kind.upper() or "FLOAT" in kind.upper() for kind in state.types.values())
    version = "v1" if not state.internal and (has_floats or state.of_project) else "v2"
    return f"FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, PARQUET_VERSION {version}"


@contextmanager
def _held(db: duckdb.DuckDBPyConnection, rows: str) -> Iterator[str]:
    db.execute(f"CREATE OR REPLACE TEMP TABLE held_rows AS FROM {rows}")
    yield "held_rows"
    db.execute("DROP TABLE held_rows")


def _worth_merging(files: Sequence[DataFile]) -> list[DataFile]:
    """Leaves out a file that dwarfs the rest, since rewriting it for a few late rows costs more than it saves."""
    ordered = sorted(files, key=lambda file: file.rows)
    return ordered[:-1] if ordered[-1].rows > 100_000 + 10 * sum(file.rows for file in ordered[:-1]) else ordered
