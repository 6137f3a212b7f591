"""What a table's builder is handed: its inputs as views, and a way to write its output."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from pulsepath.build.engine import map_jobs
from pulsepath.build.session import size_buffers, working_connection
from pulsepath.config import Config
from pulsepath.lake.erasure import erased_condition
from pulsepath.lake.manifest import BEGINNING, WHOLE, DataFile, TableState
from pulsepath.lake.views import select_table
from pulsepath.lake.writer import Writer, shard_of
from pulsepath.sqltext import identifier, literal
from pulsepath.tables.templates import render

Result = TypeVar("Result")


@dataclass
class Edits:
    """What was done to a run's tables. Small, so that a remote worker can send it back."""

    added: dict[str, list[DataFile]] = field(default_factory=dict)
    removed: set[str] = field(default_factory=set)
    unchecked: set[str] = field(default_factory=set)
    """The added files that hold new rows, not just rows kept from an older file."""
    since: dict[str, dict[int, date]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def touch(self, table: str, shard: int, day: date | None) -> None:
        days = self.since.setdefault(table, {})
        days[shard] = min(day or BEGINNING, days.get(shard, date.max))

    def merge(self, other: "Edits") -> None:
        for table, files in other.added.items():
            self.added.setdefault(table, []).extend(files)
        for table, days in other.since.items():
            for shard, day in days.items():
                self.touch(table, shard, day)
        self.removed |= other.removed
        self.unchecked |= other.unchecked
        self.notes += other.notes
        self.warnings += other.warnings


@dataclass
class Run:
    config: Config
    writer: Writer
    tables: dict[str, TableState]
    """The upstream tables, then the builder's own."""
    previous: dict[str, TableState]
    day: date
    """The lake is being brought up to the end of this day."""
    days: list[date]
    """The days to write per-day rows for: `day` alone on an ordinary night."""
    backfill: bool = False
    since: date = BEGINNING
    """A history table's rows from this day on are to be written."""
    changed: dict[str, date] = field(default_factory=dict)
    """For each upstream table that changed after the last build, the earliest day that did."""
    settings_changed: bool = False
    """Whether SQL or a setting, here or upstream, differs from the last build's."""
    salt: str = ""
    erased: Sequence[str] = ()
    only_shards: Sequence[int] | None = None
    edits: Edits = field(default_factory=Edits)
    db: duckdb.DuckDBPyConnection = field(init=False, repr=False, compare=False)

    @property
    def shards(self) -> int:
        return self.writer.shards

    @property
    def shard(self) -> int | None:
        """The shard being worked on, or None where all are in view."""
        return self.only_shards[0] if self.only_shards and len(self.only_shards) == 1 else None

    def render(self, template: str, **values: object) -> str:
        """SQL from a template, with the values that a query.sql gets."""
        standard = {"day": self.day, "since": self.since, "shard": self.shard or 0, "shards": self.shards}
        return render(template, **{"config": self.config, **standard, **values})

    def write(self, table: str, rows: Any, *, is_scan: bool = False) -> int:
        """Adds rows, given as a query, an Arrow table or stream, or a data frame. Returns how many."""
        if not isinstance(rows, str):
            self.db.register("rows_to_write", rows)
            try:
                return self.write(table, "FROM rows_to_write", is_scan=True)
            finally:
                self.db.unregister("rows_to_write")
        files = self.writer.write(self.db, table, self.tables[table], rows, shard=self.shard, is_scan=is_scan)
        self.edits.added.setdefault(table, []).extend(files)
        for file in files:
            self.edits.unchecked.add(file.path)
            self.edits.touch(table, file.shard, file.first_day)
        self._show(table)
        return sum(file.rows for file in files)

    def delete(self, table: str, where: str) -> int:
        """Removes the rows for which a SQL condition is true, rewriting only their files. Returns how many."""
        state, deleted = self.tables[table], 0
        first_day = f"min({identifier(state.dated_by)})" if state.dated_by else "NULL"
        for file in self.files(table):
            rows = select_table(self.writer.store, state, [file])
            [(matches, day)] = self.db.execute(f"SELECT count(*), {first_day} FROM ({rows}) WHERE {where}").fetchall()
            if matches:
                kept = self.writer.without(self.db, table, state, file, where) if matches < file.rows else []
                self._replace(table, file, kept, day)
                deleted += matches
        self._show(table)
        return deleted

    def delete_from(self, table: str, day: date) -> None:
        """Removes a day and all after it. The files' day ranges say what to do, so most are never opened."""
        state = self.tables[table]
        for file in self.files(table):
            if (file.first_day or BEGINNING) >= day:
                self._replace(table, file, [], file.first_day)
            elif file.last_day and file.last_day >= day:
                later = f"{identifier(str(state.dated_by))} >= {literal(day)}"
                self._replace(table, file, self.writer.without(self.db, table, state, file, later), day)
        self._show(table)

    def map_shards(self, function: Callable[..., Result], *arguments: object) -> list[Result]:
        """Calls `function(run, *arguments)` for each shard, on the configured engine, and keeps what each writes.

        The function must be a module's top-level one. It sees only its shard of sharded tables, and must write
        only its shard's users.
        """
        return self.map_shard_groups([[shard] for shard in range(self.shards)], function, *arguments)

    def map_shard_groups(
        self, groups: Sequence[Sequence[int]], function: Callable[..., Result], *arguments: object
    ) -> list[Result]:
        return self._map(function, [(group, arguments) for group in groups])

    def map(self, function: Callable[..., Result], items: Iterable[object]) -> list[Result]:
        """Calls `function(run, item)` for each item, on the configured engine, with every shard in view."""
        return self._map(function, [(None, (item,)) for item in items])

    def scratch(self) -> AbstractContextManager[Path]:
        """A private local folder that lasts as long as the block."""
        return self.writer.store.scratch()

    def note(self, text: str) -> None:
        """A line for the run's summary. It must hold no user id or health value."""
        self.edits.notes.append(text)

    def warn(self, text: str) -> None:
        """Like a note, for something that needs attention. `pulsepath status` shows it too."""
        self.edits.warnings.append(text)

    def files(self, table: str) -> list[DataFile]:
        files = [*self.tables[table].files, *self.edits.added.get(table, ())]
        return self._in_view([file for file in files if file.path not in self.edits.removed])

    def most_rows(self) -> int:
        """The size of the largest table in view."""
        return max(sum(file.rows for file in self.files(name)) for name in self.tables)

    @contextmanager
    def opened(self) -> Iterator["Run"]:
        with working_connection(self.config, self.writer.store) as self.db:
            shards = self.only_shards or range(self.shards)
            in_shard = "true" if len(shards) == self.shards else f"{shard_of('id', self.shards)} IN {literal(shards)}"
            self.db.execute(f"""
                CREATE MACRO in_shard(id) AS {in_shard};
                CREATE MACRO is_erased(id) AS {erased_condition("id", self.salt, self.erased)};
                CREATE TABLE run_days AS SELECT unnest(CAST({literal(self.days)} AS DATE[])) AS day;
                CREATE SCHEMA published""")
            size_buffers(self.db, self.most_rows())
            for name in self.tables:
                self._show(name)
            for name, state in self.previous.items():
                rows = select_table(self.writer.store, state, self._in_view(state.files))
                self.db.execute(f"CREATE VIEW published.{identifier(name)} AS {rows}")
            yield self

    def _map(
        self, function: Callable[..., Result], calls: list[tuple[Sequence[int] | None, tuple[object, ...]]]
    ) -> list[Result]:
        tables = {name: state.model_copy(update={"files": self.files(name)}) for name, state in self.tables.items()}
        jobs = [
            (replace(self, tables=tables, only_shards=shards, edits=Edits()), function, arguments)
            for shards, arguments in calls
        ]
        outcomes = map_jobs(self.config, _do_job, jobs)
        for _, edits in outcomes:
            self.edits.merge(edits)
        for table in {table for _, edits in outcomes for table in edits.since}:
            self._show(table)
        return [result for result, _ in outcomes]

    def _in_view(self, files: list[DataFile]) -> list[DataFile]:
        return [file for file in files if self.only_shards is None or file.shard in (WHOLE, *self.only_shards)]

    def _replace(self, table: str, file: DataFile, kept: list[DataFile], day: date | None) -> None:
        self.edits.removed.add(file.path)
        self.edits.added.setdefault(table, []).extend(kept)
        self.edits.touch(table, file.shard, day)
        if file.path in self.edits.unchecked:
            self.edits.unchecked.update(part.path for part in kept)

    def _show(self, table: str) -> None:
        rows = select_table(self.writer.store, self.tables[table], self.files(table))
        self.db.execute(f"CREATE OR REPLACE VIEW {identifier(table)} AS {rows}")


def _do_job(job: tuple[Run, Callable[..., Result], tuple[object, ...]]) -> tuple[Result, Edits]:
    run, function, arguments = job
    with run.opened():
        return function(run, *arguments), run.edits
