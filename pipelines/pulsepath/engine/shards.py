"""Splitting users into more shards, when the config asks for it or the lake has outgrown those it has."""

import duckdb

from pulsepath.engine.connection import working_connection
from pulsepath.engine.draft import Draft
from pulsepath.engine.states import due_for_rebuild
from pulsepath.lake.manifest import WHOLE, Change, TableState
from pulsepath.lake.views import select_table
from pulsepath.lake.writer import Writer


def grow_shards(draft: Draft) -> None:
    """Rows only move between files, so nothing downstream is computed again."""
    largest = max((state.rows for state in draft.tables.values() if state.sharded), default=0)
    wanted = max(draft.config.shards, draft.writer.shards_for(largest))
    if wanted <= draft.shards:
        return
    draft.shards = wanted
    with working_connection(draft.config, draft.store) as db:
        for name, state in draft.tables.items():
            if state.sharded:
                draft.tables[name] = draft.previous[name] = resharded(db, draft.writer, name, state)


def resharded(db: duckdb.DuckDBPyConnection, writer: Writer, name: str, state: TableState) -> TableState:
    if not state.sharded:
        return state
    if "user_id" not in state.types:  # a shard's totals cannot be split
        return due_for_rebuild(state)
    files, withheld = (
        writer.write(db, name, state, select_table(writer.store, state, part)) for part in (state.files, state.withheld)
    )
    changes = [
        Change(id=change.id, since={WHOLE: min(change.since.values())} if change.since else {})
        for change in state.changes
    ]
    return state.model_copy(update={"files": files, "withheld": withheld, "changes": changes})
