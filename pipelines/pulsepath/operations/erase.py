"""Removing people from every version of the lake, and from everything exported from it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

import duckdb

from pulsepath.config import Config
from pulsepath.engine.connection import working_connection
from pulsepath.engine.staging import run_folder
from pulsepath.engine.states import due_for_rebuild
from pulsepath.errors import ConfigError
from pulsepath.ingest.identity import aliases
from pulsepath.lake.cleanup import drop_leftovers
from pulsepath.lake.erasure import salted_hash
from pulsepath.lake.manifest import (
    BEGINNING,
    DataFile,
    Manifest,
    TableState,
    commit,
    kept_manifests,
    latest,
    manifest_name,
)
from pulsepath.lake.reader import drop_version_folders, point_readers_at
from pulsepath.lake.store import Store, open_store
from pulsepath.lake.views import select_files, select_table
from pulsepath.lake.writer import Writer
from pulsepath.outputs.exports import rewrite_exports
from pulsepath.sqltext import identifier, literal


def erase(config: Config, user_ids: Sequence[str]) -> str:
    """Safe to repeat: if it is interrupted, running it again finishes the job."""
    people = sorted({user_id.strip() for user_id in user_ids})
    if not all(people):
        raise ConfigError("a user id cannot be empty")
    store = open_store(config.lake_location)
    with store.lock("writer"):
        current, older = latest(store), kept_manifests(store)
        writer = Writer(store, run_folder(current, "erasure"), current.shards, current.day or BEGINNING)
        with working_connection(config, store) as db:
            eraser = _Eraser(db, writer, sorted({*people, *_aliases(db, store, older, people)}))
            tables, *older_tables = map(eraser.tables, [current, *older])
        erased = sorted({*current.erased, *(salted_hash(current.salt, user_id) for user_id in eraser.ids)})

        manifest = commit(store, current, kind="erasure", erased=erased, tables=tables)
        point_readers_at(store, manifest)
        for old, its_tables in zip(older, older_tables, strict=True):
            rewritten = old.model_copy(update={"erased": erased, "tables": its_tables})
            store.write(manifest_name(old.version), rewritten.model_dump_json().encode())
        drop_version_folders(store, [manifest])
        drop_leftovers(store, "data")
        rewrite_exports(config, store, manifest)
    rows = sum(state.rows - tables[name].rows for name, state in current.tables.items() if "user_id" in state.types)
    return (
        f"Erased {len(people)} user id(s): {rows:,} rows, from all {len(older)} kept version(s). They stay out from "
        "now on. The next run retrains the models and recomputes the totals. Your source files are untouched."
    )


@dataclass
class _Eraser:
    db: duckdb.DuckDBPyConnection
    writer: Writer
    ids: list[str]
    _done: dict[str, tuple[list[DataFile], date | None]] = field(default_factory=dict)
    """Versions share most of their files, and each is rewritten once."""

    def tables(self, manifest: Manifest) -> dict[str, TableState]:
        return {name: self._table(name, state) for name, state in manifest.tables.items()}

    def _table(self, name: str, state: TableState) -> TableState:
        if state.emptied_by_erasure:
            return due_for_rebuild(state)
        files: list[DataFile] = []
        since: dict[int, date] = {}
        for file in state.files:
            if file.path not in self._done:
                self._done[file.path] = self._file(name, state, file)
            kept, first_day = self._done[file.path]
            files += kept
            if first_day:
                since[file.shard] = min(first_day, since.get(file.shard, first_day))
        return state.with_change(files, since)

    def _file(self, name: str, state: TableState, file: DataFile) -> tuple[list[DataFile], date | None]:
        """The file's replacement and, if it lost rows, the first day that did."""
        theirs = f"CAST(user_id AS VARCHAR) IN (SELECT unnest({literal(self.ids)}))"
        theirs = f"coalesce({theirs}, false)" if "user_id" in state.types else "false"
        masks = {identifier(column): self._masked(column, state.types[column]) for column in state.free_text}
        if theirs == "false" and not masks:
            return [file], None
        named = " OR ".join(["false", *(f"{mask} <> {column}" for column, mask in masks.items())])
        day = identifier(state.dated_by) if state.dated_by else literal(BEGINNING)
        rows = select_files(self.writer.store, state.types, [file])
        [(found, first_day)] = self.db.execute(
            f"SELECT count(*), min({day}) FILTER ({theirs}) FROM ({rows}) WHERE {theirs} OR {named}"
        ).fetchall()
        if not found:
            return [file], None
        columns = ", ".join(f"{masks.get(column, column)} AS {column}" for column in map(identifier, state.types))
        kept = f"SELECT {columns} FROM ({rows}) WHERE NOT {theirs}"
        return self.writer.write(self.db, name, state, kept, shard=file.shard), first_day

    def _masked(self, column: str, kind: str) -> str:
        """SQL for the column with the ids blanked where they stand as whole words, as in a file's name."""
        pattern = literal(rf"(^|[^\pL\pN])(?:{'|'.join(map(re.escape, self.ids))})($|[^\pL\pN])")
        text = "line" if kind.endswith("[]") else identifier(column)
        masked = rf"regexp_replace({text}, {pattern}, '\1(erased)\2', 'g')"
        return f"list_transform({identifier(column)}, lambda line: {masked})" if kind.endswith("[]") else masked


def _aliases(db: duckdb.DuckDBPyConnection, store: Store, manifests: list[Manifest], people: list[str]) -> list[str]:
    landed = [manifest.tables["landed_events"] for manifest in manifests if "landed_events" in manifest.tables]
    if not landed:
        return []
    files = {file for state in landed for file in state.files}
    db.execute(f"CREATE VIEW landed_events AS {select_table(store, landed[-1], files)}")
    return aliases(db, people)
