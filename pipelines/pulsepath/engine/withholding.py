"""Keeping excluded people out of every public table. Their rows are set aside, and return when that is lifted."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import duckdb

from pulsepath.config import Config
from pulsepath.engine.connection import working_connection
from pulsepath.lake.manifest import BEGINNING, DataFile, TableState
from pulsepath.lake.views import select_files
from pulsepath.lake.writer import Writer
from pulsepath.sqltext import identifier, literal


@dataclass(frozen=True)
class Excluded:
    ids: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    """In which `*` stands for any text."""

    @property
    def stamp(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:12] if self.ids or self.patterns else ""

    def condition(self, state: TableState) -> str:
        """A pattern could match any text, so it is tried only on a column that is named like an id."""
        ids, terms = f"CAST({literal(self.ids)} AS VARCHAR[])", ["false"]
        pattern = "|".join(re.escape(pattern).replace(r"\*", ".*") for pattern in self.patterns)
        for name in state.id_columns:
            if state.types[name].endswith("[]"):
                terms.append(f"list_has_any(CAST({identifier(name)} AS VARCHAR[]), {ids})")
                continue
            text = f"CAST({identifier(name)} AS VARCHAR)"
            terms.append(f"{text} IN (SELECT unnest({ids}))")
            if pattern and re.search("user|id$", name):
                terms.append(f"regexp_full_match({text}, {literal(pattern)})")
        return f"coalesce({' OR '.join(terms)}, false)"


_last_read: dict[str, Excluded] = {}
"""By the query that read it, which names files that never change."""


def withhold(
    config: Config, writer: Writer, tables: dict[str, TableState], names: Iterable[str]
) -> dict[str, TableState]:
    """The new states of the named tables. A file is looked into once for each set of excluded people."""
    lists = [select_files(writer.store, t.types, t.files) for t in tables.values() if t.lists_excluded and t.files]
    excluded = _excluded(config, writer, lists[0]) if lists else Excluded()
    stamp = excluded.stamp
    due = [
        name
        for name in names
        if (state := tables[name]).id_columns and not state.internal
        if any(file.screened_for != stamp for file in state.all_files)
    ]
    if not due:
        return {}
    with working_connection(config, writer.store) as db:
        return {name: _screened(db, writer, name, tables[name], excluded) for name in due}


def without_excluded(view: str, tables: dict[str, TableState]) -> str:
    """The list is read along with the view, so no id is written into its text."""
    listed = identifier(next(name for name, state in tables.items() if state.lists_excluded))
    pattern = "replace(regexp_replace(listed.user_id, '[!%_]', '!\\0', 'g'), '*', '%')"
    return f"""
        SELECT shown.* FROM (\n{view}\n) AS shown
        ANTI JOIN {listed} AS listed ON CAST(shown.user_id AS VARCHAR) = listed.user_id
        ANTI JOIN (SELECT {pattern} AS pattern FROM {listed} AS listed WHERE is_pattern) AS patterns
            ON CAST(shown.user_id AS VARCHAR) LIKE patterns.pattern ESCAPE '!'"""


def _excluded(config: Config, writer: Writer, rows: str) -> Excluded:
    if (excluded := _last_read.get(rows)) is None:
        with working_connection(config, writer.store) as db:
            found = db.execute(f"SELECT user_id, is_pattern FROM ({rows}) ORDER BY ALL").fetchall()
        excluded = Excluded(*(tuple(text for text, kind in found if kind == wanted) for wanted in (False, True)))
        _last_read.clear()
        _last_read[rows] = excluded
    return excluded


def _screened(
    db: duckdb.DuckDBPyConnection, writer: Writer, name: str, state: TableState, excluded: Excluded
) -> TableState:
    theirs, stamp = excluded.condition(state), excluded.stamp
    day = identifier(state.dated_by) if state.dated_by else literal(BEGINNING)
    shown: list[DataFile] = []
    withheld: list[DataFile] = []
    since: dict[int, date] = {}
    for file in state.all_files:
        was_withheld = file in state.withheld
        moves = f"{theirs} <> {literal(was_withheld)}"
        stay, go = [file], list[DataFile]()
        if file.screened_for != stamp:
            rows = select_files(writer.store, state.types, [file])
            [(n, first_day)] = db.execute(f"SELECT count(*), min({day}) FROM ({rows}) WHERE {moves}").fetchall()
            if n:
                stay, go = (writer.without(db, name, state, file, part) for part in (moves, f"NOT ({moves})"))
                since[file.shard] = min(first_day or BEGINNING, since.get(file.shard, date.max))
        for target, files in zip((withheld, shown) if was_withheld else (shown, withheld), (stay, go), strict=True):
            target += [part.model_copy(update={"screened_for": stamp}) for part in files]
    return state.with_change(shown, since).model_copy(update={"withheld": withheld})
