"""Tables as views in one DuckDB connection, and writing and deleting their rows."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Self

import duckdb

from pulsepath.config import Config
from pulsepath.engine.connection import working_connection
from pulsepath.engine.edits import Edits
from pulsepath.engine.own_rows import guarded
from pulsepath.lake.erasure import erased_condition
from pulsepath.lake.manifest import BEGINNING, WHOLE, DataFile, TableState
from pulsepath.lake.views import select_table
from pulsepath.lake.writer import Writer, shard_of
from pulsepath.sqltext import identifier, literal


@dataclass(kw_only=True)
class Workspace:
    config: Config
    writer: Writer
    tables: dict[str, TableState]
    """The upstream tables, then the builder's own."""
    previous: dict[str, TableState]
    salt: str = ""
    erased: Sequence[str] = ()
    forgotten: Sequence[str] = ()
    """Digests of the source files that must stay out."""
    only_shards: Sequence[int] | None = None
    edits: Edits = field(default_factory=Edits)
    db: duckdb.DuckDBPyConnection = field(init=False, repr=False, compare=False)

    @property
    def shards(self) -> int:
        return self.writer.shards

    @property
    def shard(self) -> int | None:
        """The shard being worked on, or None where several are in view."""
        return self.only_shards[0] if self.only_shards and len(self.only_shards) == 1 else None

    def has_in_view(self, shard: int) -> bool:
        return self.only_shards is None or shard in (WHOLE, *self.only_shards)

    def write(self, table: str, rows: Any) -> int:
        """Adds rows, given as a query, an Arrow table or stream, or a data frame. Returns how many."""
        if not isinstance(rows, str):
            self.db.register("rows_to_write", rows)
            try:
                return self.write(table, "FROM rows_to_write")
            finally:
                self.db.unregister("rows_to_write")
        state = self.tables[table]
        rows = guarded(rows, state) if state.of_project else rows
        files = self.writer.write(self.db, table, state, rows, shard=self.shard)
        self.edits.added.setdefault(table, []).extend(files)
        for file in files:
            self.edits.unchecked.add(file.path)
            self.edits.touch(table, file.shard, file.first_day)
        self.show(table)
        return sum(file.rows for file in files)

    def delete(self, table: str, where: str) -> int:
        """Removes the rows for which a SQL condition is true, rewriting only their files. Returns how many."""
        state, deleted = self._deletable(table), 0
        first_day = f"min({identifier(state.dated_by)})" if state.dated_by else "NULL"
        for file in self.files(table):
            rows = select_table(self.writer.store, state, [file])
            [(matches, day)] = self.db.execute(f"SELECT count(*), {first_day} FROM ({rows}) WHERE {where}").fetchall()
            if matches:
                kept = self.writer.without(self.db, table, state, file, where) if matches < file.rows else []
                self._replace(table, file, kept, day)
                deleted += matches
        self.show(table)
        return deleted

    def delete_from(self, table: str, day: date) -> None:
        """Removes a day and all after it."""
        self._deletable(table)
        self._drop_from(table, day)

    def show(self, table: str) -> None:
        """Makes the table's name stand for its present rows."""
        rows = select_table(self.writer.store, self.tables[table], self.files(table))
        self.db.execute(f"CREATE OR REPLACE VIEW {identifier(table)} AS {rows}")

    def files(self, table: str) -> list[DataFile]:
        files = [*self.tables[table].files, *self.edits.added.get(table, ())]
        return self._in_view([file for file in files if file.path not in self.edits.removed])

    def scratch(self) -> AbstractContextManager[Path]:
        """A private local folder that lasts as long as the block."""
        return self.writer.store.scratch()

    @contextmanager
    def opened(self) -> Iterator[Self]:
        with working_connection(self.config, self.writer.store) as self.db:
            shards = self.only_shards or range(self.shards)
            in_shard = "true" if len(shards) == self.shards else f"{shard_of('id', self.shards)} IN {literal(shards)}"
            self.db.execute(f"""
                CREATE MACRO in_shard(id) AS {in_shard};
                CREATE MACRO is_erased(id) AS {erased_condition("id", self.salt, self.erased)};
                CREATE SCHEMA published""")
            for name in self.tables:
                self.show(name)
            for name, state in self.previous.items():
                rows = select_table(self.writer.store, state, self._in_view(state.files))
                self.db.execute(f"CREATE VIEW published.{identifier(name)} AS {rows}")
            yield self

    def _deletable(self, table: str) -> TableState:
        if self.tables[table].issued:
            raise ValueError(f"{table} stays as issued; only `reopen` takes rows back")
        return self.tables[table]

    def _drop_from(self, table: str, day: date) -> None:
        """The files' day ranges say what to do, so most are never opened."""
        state = self.tables[table]
        for file in self.files(table):
            if (file.first_day or BEGINNING) >= day:
                self._replace(table, file, [], file.first_day)
            elif file.last_day and file.last_day >= day:
                later = f"{identifier(str(state.dated_by))} >= {literal(day)}"
                self._replace(table, file, self.writer.without(self.db, table, state, file, later), day)
        self.show(table)

    def _in_view(self, files: list[DataFile]) -> list[DataFile]:
        return [file for file in files if self.has_in_view(file.shard)]

    def _replace(self, table: str, file: DataFile, kept: list[DataFile], day: date | None) -> None:
        self.edits.removed.add(file.path)
        self.edits.added.setdefault(table, []).extend(kept)
        self.edits.touch(table, file.shard, day)
        if file.path in self.edits.unchecked:
            self.edits.unchecked.update(part.path for part in kept)
