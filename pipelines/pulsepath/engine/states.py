"""A table's entry in the manifest, kept in step with its declaration."""

from pulsepath.engine.connection import working_connection
from pulsepath.engine.draft import Draft
from pulsepath.lake.manifest import BEGINNING, WHOLE, TableState
from pulsepath.lake.views import select_files
from pulsepath.tables.catalog import Table
from pulsepath.tables.dictionary import column_comment, table_comment


def declare_tables(draft: Draft) -> None:
    """Gives the draft every declared table and no other, emptying what an older query or setting computed."""
    draft.tables = {
        table.name: _declared(draft, table, unit.fingerprint) for unit in draft.catalog.units for table in unit.tables
    }
    draft.previous = dict(draft.tables)


def emptied(state: TableState) -> TableState:
    return state.with_change([], {WHOLE: BEGINNING} if state.files else {})


def due_for_rebuild(state: TableState) -> TableState:
    return emptied(state).model_copy(update={"through": None, "built_for": ""})


def _declared(draft: Draft, table: Table, fingerprint: str) -> TableState:
    is_view = table.refresh == "view"
    old = draft.tables.get(table.name, TableState(types={}))
    state = old.model_copy(
        update={
            "types": {name: column.type for name, column in table.columns.items()},
            "comment": table_comment(table),
            "column_comments": {name: column_comment(column) for name, column in table.columns.items()},
            "internal": table.internal,
            "dated_by": table.dated_by,
            "sharded": table.sharded,
            "free_text": [name for name, column in table.columns.items() if column.free_text],
            "issued": table.issued,
            # A project's table may hold ids under any name, so without `user_id` it cannot be trusted to hold none.
            "emptied_by_erasure": table.holds_models or (table.of_project and "user_id" not in table.columns),
            "view": old.view if is_view and old.fingerprint == fingerprint else "",
        }
    )
    if old.fingerprint == fingerprint:
        return state
    if table.refresh != "record":
        return due_for_rebuild(state)
    return _with_new_columns(draft, table, old, state) if old.files and old.types != state.types else state


def _with_new_columns(draft: Draft, table: Table, old: TableState, state: TableState) -> TableState:
    """A record cannot be computed again, so its rows are carried over; a column that is new to them is NULL."""
    rows = f"({select_files(draft.store, old.types, old.files)}) UNION ALL BY NAME "
    rows += f"({select_files(draft.store, state.types, [])})"
    with working_connection(draft.config, draft.store) as db:
        return state.with_change(draft.writer.write(db, table.name, state, rows), {WHOLE: BEGINNING})
