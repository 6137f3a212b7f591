"""A rollback takes out no file of a kind that can hold a person back. Only `forget` does."""

import duckdb

from pulsepath.config import Config
from pulsepath.config.kinds import KINDS
from pulsepath.engine.upgrade import upgraded
from pulsepath.errors import DamageError, LakeError
from pulsepath.lake.manifest import BEGINNING, WHOLE, Manifest, TableState
from pulsepath.lake.views import select_files
from pulsepath.lake.writer import Writer
from pulsepath.sqltext import literal

_KINDS = [kind.name for kind in KINDS.values() if kind.protects_people]
_LANDED = [table for name in _KINDS for table in KINDS[name].landed_tables]
_TABLES = ["source_files", "rejected_rows", "replaced_rows", *_LANDED]


def with_protecting_files(
    db: duckdb.DuckDBPyConnection, config: Config, writer: Writer, current: Manifest, target: Manifest
) -> dict[str, TableState]:
    """Those of the target's tables that must change for it to hold such files as the current version does."""
    if all(_paths(current.tables.get(name)) == _paths(target.tables.get(name)) for name in _LANDED):
        return {}
    _refuse_damage(current, target)
    now, then = (upgraded(config, writer, manifest, _TABLES) for manifest in (current, target))

    def rows(state: TableState) -> str:
        return f"({select_files(writer.store, state.types, state.all_files)})"

    # Such a file that only the target holds was forgotten since, and returns; or gave way to a later version of it.
    db.execute(f"""
        CREATE TEMP TABLE staying AS FROM {rows(now["source_files"])} WHERE kind IN {literal(_KINDS)};
        CREATE TEMP TABLE restored AS FROM {rows(then["source_files"])}
        WHERE kind NOT IN {literal(_KINDS)} OR file_id NOT IN (SELECT file_id FROM staying) AND (
            list_contains(CAST({literal(current.forgotten)} AS VARCHAR[]), digest)
            OR path_digest NOT IN (SELECT path_digest FROM staying)
        )""")
    if db.execute("FROM staying SEMI JOIN restored USING (file_id)").fetchall():  # format 1 used numbers again
        raise LakeError(f"version {target.version} numbers its source files differently; name another with --to")

    tables = {}
    for name in _TABLES:
        if _paths(now[name]) != _paths(then[name]):
            merged = f"""
                FROM {rows(then[name])} SEMI JOIN restored USING (file_id)
                UNION ALL BY NAME FROM {rows(now[name])} SEMI JOIN staying USING (file_id)"""
            state = then[name].with_change(writer.write(db, name, then[name], merged), {WHOLE: BEGINNING})
            tables[name] = state.model_copy(update={"withheld": []})
    return tables


def _refuse_damage(current: Manifest, target: Manifest) -> None:
    """Going on without the damaged rows could lose an opt-out or a pause."""
    for name in _TABLES:
        if name in current.tables and current.tables[name].damaged:
            raise DamageError(f"{name} is damaged, and may hold opt-outs or pauses that a rollback must keep")
        if name in target.tables and target.tables[name].damaged:
            raise LakeError(f"{name} is damaged in version {target.version}; name another with --to")


def _paths(state: TableState | None) -> set[str]:
    return {file.path for file in (*state.all_files, *state.damaged)} if state else set()
