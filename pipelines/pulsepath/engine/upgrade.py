"""Bringing rows that cannot be computed again into their declared shape. Nothing shows until the run publishes."""

from collections.abc import Sequence

from pulsepath.config import Config
from pulsepath.engine.connection import working_connection
from pulsepath.engine.draft import Draft, Period
from pulsepath.engine.run import Run
from pulsepath.engine.states import declare_tables
from pulsepath.lake.checksum import checksum
from pulsepath.lake.manifest import BEGINNING, FORMAT, WHOLE, DataFile, Manifest, TableState
from pulsepath.lake.store import Store
from pulsepath.lake.views import select_files
from pulsepath.lake.writer import Writer
from pulsepath.tables.catalog import Table, load_catalog

_MIGRATION = "from_format_1.sql"


def carry_over_records(draft: Draft) -> None:
    for name, table in draft.catalog.tables.items():
        draft.tables[name] = _carried_over(draft, table)


def upgraded(config: Config, writer: Writer, manifest: Manifest, names: Sequence[str]) -> dict[str, TableState]:
    """Some of our records in any version, in the shape that a run would give them."""
    period = Period(through=(day := manifest.day or writer.today), first=day, last=day)
    draft = Draft(config, load_catalog(Config()), writer.store, manifest, writer.folder, period)
    declare_tables(draft)
    return {name: _carried_over(draft, draft.catalog.tables[name]) for name in names}


def _carried_over(draft: Draft, table: Table) -> TableState:
    """A column that is new to a record is NULL, unless the table has a query that migrates it."""
    old, state = draft.base.tables.get(table.name), draft.tables[table.name]
    files, withheld = state.files, state.withheld
    if table.refresh == "record":
        is_of_format_1 = any(known.format < FORMAT for known in ([old] if old else draft.base.tables.values()))
        if is_of_format_1 and (table.folder / _MIGRATION).exists():
            files, withheld = _migrated(draft, table), []
        elif old and (old.types, old.dated_by, old.sharded) != (state.types, state.dated_by, state.sharded):
            files, withheld = (_with_new_columns(draft, table.name, old, part) for part in (old.files, old.withheld))
    if files != state.files:
        state = state.with_change(files, {WHOLE: BEGINNING})
    files = [file if file.checksum else _with_checksum(draft.store, file) for file in files]
    return state.model_copy(update={"files": files, "withheld": withheld})


def _migrated(draft: Draft, table: Table) -> list[DataFile]:
    run = Run(
        config=draft.config,
        writer=draft.writer,
        tables={table.name: draft.tables[table.name].model_copy(update={"files": []})},
        previous={name: state for name, state in draft.base.tables.items() if not state.view},
        day=draft.base.day or draft.period.through,
        days=[],
        salt=draft.base.salt,
        erased=draft.base.erased,
    )
    with run.opened():
        run.write(table.name, run.render((table.folder / _MIGRATION).read_text(encoding="utf-8")))
    return run.files(table.name)


def _with_new_columns(draft: Draft, name: str, old: TableState, files: list[DataFile]) -> list[DataFile]:
    if not files:
        return []
    state = draft.tables[name]
    rows = f"({select_files(draft.store, old.types, files)}) UNION ALL BY NAME "
    rows += f"({select_files(draft.store, state.types, [])})"
    with working_connection(draft.config, draft.store) as db:
        return draft.writer.write(db, name, state, rows)


def _with_checksum(store: Store, file: DataFile) -> DataFile:
    with store.open(file.path) as content:
        return file.model_copy(update={"checksum": checksum(content), "size": content.tell()})
