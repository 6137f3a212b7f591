"""Rewriting files without a person."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial

import duckdb

from pulsepath.engine.states import due_for_rebuild, outdated
from pulsepath.lake.erasure import is_theirs, mentions_them, without_people
from pulsepath.lake.manifest import BEGINNING, DataFile, TableState
from pulsepath.lake.views import select_files
from pulsepath.lake.writer import Writer
from pulsepath.operations.erasing.search import among, is_total, phrases
from pulsepath.sqltext import identifier, literal


@dataclass
class Scrubber:
    db: duckdb.DuckDBPyConnection
    writer: Writer
    ids: Sequence[str]
    names: Sequence[str]
    """The ids that may stand in a file's name or a message."""
    words: Sequence[str]
    _done: dict[str, tuple[list[DataFile] | None, date | None]] = field(default_factory=dict)
    """Versions share most of their files, and each is rewritten once."""

    def table(self, name: str, state: TableState) -> TableState:
        if state.emptied_by_erasure:
            return due_for_rebuild(state)
        if state.format == 1:  # whose views spelled out the excluded ids
            listed = "|".join(re.escape(f"LIKE {literal(name)} ESCAPE") for name in self.names)
            state = state.model_copy(update={"view": re.sub(listed, "LIKE '' ESCAPE", state.view)})
        since: dict[int, date] = {}

        def scrubbed(files: list[DataFile]) -> list[DataFile]:
            kept: list[DataFile] = []
            for file in files:
                if file.path not in self._done:
                    self._done[file.path] = self._file(name, state, file)
                parts, first_day = self._done[file.path]
                kept += [file] if parts is None else [_screened_like(file, part) for part in parts]
                if first_day:
                    since[file.shard] = min(first_day, since.get(file.shard, first_day))
            return kept

        state = state.with_change(scrubbed(state.files), since).model_copy(
            update={"withheld": scrubbed(state.withheld)}
        )
        return outdated(state) if since and state.is_derived and is_total(state) else state

    def stray_file(self, path: str) -> bool:
        """For a file whose table is not known. Says whether it could be read."""
        store = self.writer.store
        rows = f"read_parquet({literal(store.url(path))})"
        try:
            types = {name: kind for name, kind, *_ in self.db.execute(f"DESCRIBE FROM {rows}").fetchall()}
            theirs = f"list_has_any({phrases(types)}, CAST({literal(self.words)} AS VARCHAR[]))"
            for name in ["user_id"] if "user_id" in types else [n for n, kind in types.items() if kind == "VARCHAR"]:
                theirs += f" OR {among(self.ids, f'CAST({identifier(name)} AS VARCHAR)')}"
            self.db.execute(f"CREATE OR REPLACE TEMP TABLE stray AS FROM {rows}")
        except duckdb.Error, UnicodeError:
            return False
        if self.db.execute(f"DELETE FROM stray WHERE {theirs}").fetchall() != [(0,)]:
            with store.scratch() as scratch:
                self.db.execute(f"COPY stray TO {literal(str(scratch / 'rows'))} (FORMAT parquet)")
                store.put(scratch / "rows", path)
        return True

    def _file(self, name: str, state: TableState, file: DataFile) -> tuple[list[DataFile] | None, date | None]:
        """The file's replacement, if it needs one, and the first day whose rows changed."""
        is_person = partial(among, self.ids)
        worded = "false"
        if is_total(state) and self.words:
            worded = f"list_has_any({phrases(state.types)}, {literal(self.words)})"
        changed = f"{is_theirs(state, is_person)} OR {mentions_them(state, is_person)} OR {worded}"
        masks = {identifier(column): self._masked(column, state.types[column]) for column in state.free_text}
        named = " OR ".join(["false", *(f"{mask} <> {column}" for column, mask in masks.items())])
        day = identifier(state.dated_by) if state.dated_by else literal(BEGINNING)
        rows = select_files(self.writer.store, state.types, [file])
        [(found, first_day)] = self.db.execute(f"""
            SELECT count(*), min(coalesce({day}, {literal(BEGINNING)})) FILTER (_changed)
            FROM (SELECT *, {changed} AS _changed FROM ({rows})) WHERE _changed OR {named}""").fetchall()
        if not found:
            return None, None
        columns = ", ".join(f"{masks.get(column, column)} AS {column}" for column in map(identifier, state.types))
        kept = without_people(f"SELECT {columns} FROM ({rows}) WHERE NOT {worded}", state, is_person)
        return self.writer.write(self.db, name, state, kept, shard=file.shard), first_day

    def _masked(self, column: str, kind: str) -> str:
        """SQL for the column with the ids blanked where they stand as whole words, as in a file's name."""
        pattern = literal(rf"(^|[^\pL\pN])(?:{'|'.join(map(re.escape, self.names))})($|[^\pL\pN])")
        text = "line" if kind.endswith("[]") else identifier(column)
        masked = rf"regexp_replace({text}, {pattern}, '\1(erased)\2', 'g')"
        return f"list_transform({identifier(column)}, lambda line: {masked})" if kind.endswith("[]") else masked


def _screened_like(original: DataFile, part: DataFile) -> DataFile:
    return part.model_copy(update={"screened_for": original.screened_for})
