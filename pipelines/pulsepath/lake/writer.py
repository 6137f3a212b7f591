"""Writing rows as new Parquet files, one for each shard and period."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import duckdb

from pulsepath.lake.checksum import checksum
from pulsepath.lake.manifest import WHOLE, DataFile, TableState, token
from pulsepath.lake.store import Store
from pulsepath.lake.views import select_files
from pulsepath.sqltext import identifier, literal

_RECENT = timedelta(days=62)
_MOST_ROWS_A_SHARD = 12_000_000
_ROWS_A_NEW_SHARD = 7_000_000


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
        self, db: duckdb.DuckDBPyConnection, name: str, state: TableState, query: str, *, shard: int | None = None
    ) -> list[DataFile]:
        """Rows of a sharded table go to `shard`, or without one, to their user's."""
        from pulsepath.lake.parquet import write_files

        shard = shard if state.sharded else WHOLE
        place = shard_of("user_id", self.shards) if shard is None else "0"
        if state.dated_by:
            day = identifier(state.dated_by)
            month = f"CASE WHEN {day} >= {literal(self._monthly_from)} THEN month({day}) ELSE 0 END"
            place = f"{place} + {self.shards} * coalesce(year({day}) * 100 + {month}, 0)"
        files = []
        with self.store.scratch() as scratch:
            for number, local in sorted(write_files(db, state, query, place, scratch).items()):
                with local.path.open("rb") as content:
                    summed = checksum(content)
                file = DataFile(
                    path=f"{self.folder}/{name}-{token()}.parquet",
                    rows=local.rows,
                    shard=number % self.shards if shard is None else shard,
                    first_day=min(local.days, default=None),
                    last_day=max(local.days, default=None),
                    size=local.path.stat().st_size,
                    checksum=summed,
                )
                self.store.put(local.path, file.path)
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

    def shards_for(self, rows: int) -> int:
        """As many as now, unless a table of this size has outgrown them."""
        return -(-rows // _ROWS_A_NEW_SHARD) if rows > self.shards * _MOST_ROWS_A_SHARD else self.shards

    @property
    def _monthly_from(self) -> date:
        return (self.today - _RECENT).replace(day=1)

    def _period(self, day: date | None) -> int:
        return 0 if day is None else day.year * 100 + (day.month if day >= self._monthly_from else 0)


def _worth_merging(files: Sequence[DataFile]) -> list[DataFile]:
    """Leaves out a file that dwarfs the rest, since rewriting it for a few late rows costs more than it saves."""
    ordered = sorted(files, key=lambda file: file.rows)
    return ordered[:-1] if ordered[-1].rows > 100_000 + 10 * sum(file.rows for file in ordered[:-1]) else ordered
