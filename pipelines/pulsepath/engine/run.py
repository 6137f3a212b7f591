"""What a table's builder is handed: a workspace, the days to build, and a way to share out the work."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import batched
from typing import Self

from pulsepath.checks import import_in_background
from pulsepath.engine.edits import Edits
from pulsepath.engine.workers import map_jobs
from pulsepath.engine.workspace import Workspace
from pulsepath.lake.announcements import was_announced
from pulsepath.lake.manifest import BEGINNING
from pulsepath.sqltext import identifier, literal
from pulsepath.tables.templates import render

_ROWS_IN_ONE_PLAN = 2_000_000


@dataclass(kw_only=True)
class Run(Workspace):
    day: date
    """The lake is being brought up to the end of this day."""
    days: list[date]
    """The days to write per-day rows for: `day` alone on an ordinary night."""
    backfill: bool = False
    """Nothing may be issued to anyone: the days are past ones, or the day is not over."""
    since: date = BEGINNING
    """A history table's rows from this day on are to be written."""
    changed: dict[str, date] = field(default_factory=dict)
    """For each upstream table that changed after the last build, the earliest day that did."""
    settings_changed: bool = False
    """Whether code, SQL or a setting, here or upstream, differs from the last build's."""
    templates: frozenset[str] = frozenset()
    may_group_shards: bool = False
    is_first_landing: bool = False
    """No sharded table had a row when the run began."""

    def render(self, template: str, **values: object) -> str:
        """SQL from a template's text, with the values that a query.sql gets."""
        first_shard = min(self.only_shards or [0])
        standard = {"day": self.day, "since": self.since, "shard": first_shard, "shards": self.shards}
        return render(template, **{"config": self.config, **standard, **values})

    def render_file(self, name: str, **values: object) -> str:
        """The same from a file in sql/, named as `TABLE/FILE.sql`."""
        if name not in self.templates:
            raise ValueError(f"{name} is outside the fingerprint; name it in full in the builder's code")
        return self.render(f"{{% include '{name}' %}}", **values)

    def unissued_days(self, table: str) -> list[date]:
        """Those of `days` for which a table has no row yet."""
        day = identifier(str(self.tables[table].dated_by))
        query = f"SELECT day FROM run_days ANTI JOIN (SELECT {day} AS day FROM {identifier(table)}) USING (day)"
        return sorted(day for (day,) in self.db.execute(query).fetchall())

    def reopen(self, *tables: str) -> bool:
        """Takes back the run's own day of issued tables, unless people have been told of it. Says whether it did."""
        if self.backfill or was_announced(self.writer.store, self.day):
            return False
        for table in tables:
            self._drop_from(table, self.day)
        return True

    def make_room(self, rows: int) -> None:
        """Splits a new lake into shards before a large table is written, and so spares writing it twice."""
        if self.is_first_landing and not any(self.files(name) for name in self.tables if self.tables[name].sharded):
            self.writer = replace(self.writer, shards=self.writer.shards_for(rows))

    def note(self, text: str) -> None:
        """A line for the run's summary. It must hold no user id or health value."""
        self.edits.notes.append(text)

    def warn(self, text: str) -> None:
        """Like a note, for something that needs attention. `pulsepath status` shows it too."""
        self.edits.warnings.append(text)

    @property
    def shards_at_once(self) -> int:
        """Planning is most of a night's work on a shard, so shards with few rows to go through share a plan."""
        if not self.may_group_shards:
            return 1
        sharded = {name: state for name, state in self.tables.items() if state.sharded}
        cleared = [day for name in sharded if sharded[name].dated_by for day in self.edits.since.get(name, {}).values()]
        redone_from = min([self.edits.redone_from, *cleared])
        first_days = {name: min(redone_from, self.changed.get(name, date.max)) for name in sharded}
        due = [
            sum(file.rows for file in state.files if (file.last_day or date.max) >= first_days[name])
            for name, state in sharded.items()
        ]
        return max(1, self.shards * _ROWS_IN_ONE_PLAN // max([*due, 1]))

    def is_shared_out(self, shards_at_once: int) -> bool:
        return self.shards > shards_at_once or self.config.engine != "local"

    def map_shards[Result](self, function: Callable[..., Result], *arguments: object) -> list[Result]:
        """Calls `function(run, *arguments)` for each shard, on the configured engine, and keeps what each writes.

        The function must be a module's top-level one. It sees only its shards of sharded tables, and must write
        only their users.
        """
        return self.map_shard_groups(self.shards_at_once, function, *arguments)

    def map_shard_groups[Result](self, size: int, function: Callable[..., Result], *arguments: object) -> list[Result]:
        groups = [list(group) for group in batched(range(self.shards), size, strict=False)]
        return self._map(function, [(group, arguments) for group in groups])

    def map[Result](self, function: Callable[..., Result], items: Iterable[object]) -> list[Result]:
        """Calls `function(run, item)` for each item, on the configured engine, with every shard in view."""
        import_in_background()
        return self._map(function, [(None, (item,)) for item in items])

    @contextmanager
    def opened(self) -> Iterator[Self]:
        with super().opened():
            self.db.execute(f"CREATE TABLE run_days AS SELECT unnest(CAST({literal(self.days)} AS DATE[])) AS day")
            yield self

    def _map[Result](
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
            self.show(table)
        return [result for result, _ in outcomes]


def _do_job[Result](job: tuple[Run, Callable[..., Result], tuple[object, ...]]) -> tuple[Result, Edits]:
    run, function, arguments = job
    with run.opened():
        return function(run, *arguments), run.edits
