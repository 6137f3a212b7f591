"""Building one unit of tables: only if it is stale, only the days that changed, and checked before it is kept."""

import pkgutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import date, timedelta

from pulsepath.checks import importing_alone
from pulsepath.engine.audit import CheckResult, audit
from pulsepath.engine.connection import explained
from pulsepath.engine.differences import Changes, changed_since, days_due, upstream_changes
from pulsepath.engine.draft import Draft
from pulsepath.engine.own_rows import exact_columns
from pulsepath.engine.run import Run
from pulsepath.engine.states import emptied
from pulsepath.engine.withholding import without_excluded
from pulsepath.lake.manifest import BEGINNING, TableState
from pulsepath.tables.catalog import Table, Unit

_MERGE_AT_FILES = 8


@dataclass
class Built:
    """A unit that is written. The draft must not be published unless `check` has found nothing that stops the run."""

    rows: int
    notes: list[str]
    warnings: list[str]
    check: Callable[[], list[CheckResult]]
    """To be called once. It closes the unit's workspace."""


def is_stale(draft: Draft, unit: Unit) -> bool:
    states = [draft.tables[name] for name in unit.names]
    stamp = (unit.fingerprint, _occasion(draft, unit))
    return any((state.fingerprint, state.built_for) != stamp for state in states) or bool(upstream_changes(draft, unit))


def build_unit(draft: Draft, unit: Unit, builder: Callable[[Run], object] | None = None) -> Built:
    """Updates the draft's tables. A `builder` takes the place of the unit's own."""
    changes, table, task = upstream_changes(draft, unit), unit.tables[0], f"build {', '.join(unit.names)}"
    with explained(task), ExitStack() as workspace:
        run = workspace.enter_context(open_run(draft, unit))
        if table.refresh == "view":
            _define_view(run, table)
        elif table.sharded and not unit.builder and not run.may_group_shards and run.is_shared_out(1):
            run.map_shards(_clear_and_query, unit, changes)  # each from its own first day
        elif _clear_what_changed(run, unit, changes):
            if unit.builder:
                (builder or _builder_of(unit))(run)
            elif table.sharded and run.is_shared_out(run.shards_at_once):
                run.map_shards(_run_query, table)
            else:
                _run_query(run, table)

        rows, draft.shards = 0, run.shards
        for table in unit.tables:
            rows += sum(file.rows for file in run.files(table.name) if file.path in run.edits.unchecked)
            draft.tables[table.name] = _stamped(draft, unit, _state_after(run, table, draft.tables[table.name]))
        still_open = workspace.pop_all()

    def check() -> list[CheckResult]:
        with explained(task), still_open:
            return audit(run, unit)

    return Built(rows, run.edits.notes, run.edits.warnings, check)


def skip_unit(draft: Draft, unit: Unit) -> None:
    """For a step without inputs: its tables are empty, but for their records."""
    for table in unit.tables:
        state = draft.tables[table.name]
        draft.tables[table.name] = _stamped(draft, unit, state if table.refresh == "record" else emptied(state))


@contextmanager
def open_run(draft: Draft, unit: Unit) -> Iterator[Run]:
    """A builder sees the withheld rows of its own tables, so that it neither loses nor repeats them."""
    own = draft.tables[unit.names[0]]
    previous = [*unit.names, *(name for table in unit.tables for name in table.previous)]

    def in_view(name: str, state: TableState) -> TableState:
        return state.model_copy(update={"files": state.all_files, "withheld": []}) if name in unit.names else state

    needed = {*unit.upstream, *unit.names}
    run = Run(
        config=draft.config,
        writer=draft.writer,
        tables={name: in_view(name, state) for name, state in draft.tables.items() if name in needed},
        previous={name: in_view(name, draft.previous[name]) for name in previous if not draft.previous[name].view},
        day=draft.period.through,
        days=days_due(draft, unit),
        backfill=draft.period.backfill,
        settings_changed=own.fingerprint not in ("", unit.fingerprint),
        templates=unit.templates,
        may_group_shards=_may_group_shards(draft, unit),
        is_first_landing=unit.reads_sources and not any(t.sharded and t.all_files for t in draft.tables.values()),
        salt=draft.base.salt,
        erased=draft.base.erased,
        forgotten=draft.base.forgotten,
    )
    with run.opened():
        yield run


def _builder_of(unit: Unit) -> Callable[[Run], object]:
    # Landing comes before any other thread, and with nothing new it needs no checks.
    with nullcontext() if unit.reads_sources else importing_alone():
        return pkgutil.resolve_name(unit.builder)


def _may_group_shards(draft: Draft, unit: Unit) -> bool:
    needs_one_shard = any(t.of_project or (t.sharded and "user_id" not in t.columns) for t in unit.tables)
    is_a_night = bool(draft.tables[unit.names[0]].through) and not draft.period.backfill
    return is_a_night and not needs_one_shard and draft.config.engine == "local"


def _define_view(run: Run, table: Table) -> None:
    state, query = run.tables[table.name], run.render(table.query)
    view = f"SELECT {exact_columns(state)} FROM (\n{query}\n)" if table.of_project else query
    if table.hides_excluded:
        view = without_excluded(view, run.tables)
    run.tables[table.name] = state.model_copy(update={"view": view})
    run.show(table.name)


def _state_after(run: Run, table: Table, before: TableState) -> TableState:
    files = run.files(table.name)
    state = run.tables[table.name].with_change(
        [file for file in files if file not in before.withheld], changed_since(run, table)
    )
    if table.name in run.edits.since:
        state = state.model_copy(
            update={"files": run.writer.compact(run.db, table.name, state, at_least=_MERGE_AT_FILES)}
        )
    days = sorted({*state.days, *run.days}) if table.refresh == "daily" else []
    return state.model_copy(update={"days": days, "withheld": [file for file in files if file in before.withheld]})


def _clear_and_query(run: Run, unit: Unit, changes: Changes) -> None:
    if _clear_what_changed(run, unit, changes):
        _run_query(run, unit.tables[0])


def _run_query(run: Run, table: Table) -> None:
    run.write(table.name, table.with_full_paths(run.render(table.query), run.config))


def _clear_what_changed(run: Run, unit: Unit, changes: Changes) -> bool:
    """Removes the rows that are about to be written again, and says whether there is anything to write."""
    for name, by_shard in changes.items():
        if days := [day for shard, day in by_shard.items() if run.has_in_view(shard)]:
            run.changed = {**run.changed, name: min(days)}
    history = [table for table in unit.tables if table.refresh == "history"]
    run.since = min((_first_day_to_redo(run, table) for table in history), default=BEGINNING)
    if history:
        run.edits.redone_from = run.since
    for table in unit.tables:
        if table.refresh == "snapshot":
            run.delete_from(table.name, BEGINNING)
        elif table.refresh == "history":
            run.delete_from(table.name, run.since)
        elif table.refresh == "daily":
            run.delete(table.name, f"{table.day_column} IN (SELECT day FROM run_days)")
    wanted = {"history": run.since <= run.day, "daily": bool(run.days)}
    return any(wanted.get(table.refresh, True) for table in unit.tables)


def _first_day_to_redo(run: Run, table: Table) -> date:
    through = run.tables[table.name].through
    if through is None:
        return BEGINNING
    first_new_day = through + timedelta(days=1)
    since = min([first_new_day, *run.changed.values()])
    if table.since_query:
        query = run.render(table.since_query, since=since, first_new_day=first_new_day, changed=run.changed)
        [(since,)] = run.db.execute(query).fetchall()
    return max(BEGINNING, min(since or first_new_day, first_new_day))


def _occasion(draft: Draft, unit: Unit) -> str:
    period = draft.period
    if unit.reads_sources:
        return ""
    if any(table.refresh in ("daily", "record") for table in unit.tables):
        return f"{period.through} {period.first}..{period.last}{' backfill' * period.backfill}"
    return str(period.through)


def _stamped(draft: Draft, unit: Unit, state: TableState) -> TableState:
    return state.model_copy(
        update={
            "fingerprint": unit.fingerprint,
            "built_for": _occasion(draft, unit),
            "through": None if unit.reads_sources else draft.period.through,
            "seen": {name: draft.tables[name].last_change for name in unit.upstream},
        }
    )
