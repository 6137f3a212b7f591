"""How a card reads the lake: through a gate, and for one subject at a time."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Protocol

import duckdb

from pulsepath.config import Config
from pulsepath.lake.manifest import Manifest
from pulsepath.sqltext import literal

Rows = list[tuple[Any, ...]]


class NoData(Exception):
    """Raised by a card or a section that has nothing to show. The message, a sentence, says why."""


@dataclass(frozen=True)
class Subject:
    """Whom a card is about: a group of people or, on a private page, one person."""

    key: str
    name: str
    breakdown: str = ""


EVERYONE = Subject("all", "Everyone")


class Gate(Protocol):
    """What one kind of page may see. Relations that are about a subject have its key in the column `subject`."""

    @property
    def subjects(self) -> list[Subject]: ...

    def relations(self, words: Collection[str]) -> Mapping[str, str]:
        """The query behind each of these words that names a relation."""


@dataclass
class Reader:
    """One published version of the lake. A query that several cards or subjects ask runs once."""

    _db: duckdb.DuckDBPyConnection
    gate: Gate
    manifest: Manifest
    config: Config
    subject: Subject = EVERYONE
    _answers: dict[str, Rows] = field(default_factory=dict)
    _by_subject: dict[tuple[str, str], dict[str, Rows]] = field(default_factory=dict)
    _asked_for_subject: bool = False

    def has(self, table: str) -> bool:
        """Whether a table has rows, or a view has been built."""
        state = self.manifest.tables.get(table)
        return state is not None and bool(state.rows or state.view)

    def through(self, table: str) -> date | None:
        """The day that a table was last brought up to. After `run --until`, it can be before the lake's."""
        return self.manifest.tables[table].through if self.has(table) else None

    def rows(self, sql: str, *parameters: object) -> Rows:
        asked = f"{sql} {parameters}"
        if asked not in self._answers:
            self._answers[asked] = self._db.execute(self._gated(sql, parameters)).fetchall()
        return self._answers[asked]

    def rows_of(self, table: str, sql: str, *parameters: object) -> Rows:
        """No rows if the table is empty or, as after a failed first run, does not exist."""
        return self.rows(sql, *parameters) if self.has(table) else []

    def own(self, sql: str, *parameters: object) -> Rows:
        """The subject's rows of a query whose first column is `subject`, without that column."""
        self._asked_for_subject = True
        return self.by_subject(sql, *parameters).get(self.subject.key, [])

    def own_of(self, table: str, sql: str, *parameters: object) -> Rows:
        return self.own(sql, *parameters) if self.has(table) else []

    def by_subject(self, sql: str, *parameters: object) -> dict[str, Rows]:
        asked = (sql, str(parameters))
        if asked not in self._by_subject:
            split = defaultdict(list)
            for row in self.rows(sql, *parameters):
                split[row[0]].append(row[1:])
            self._by_subject[asked] = dict(split)
        return self._by_subject[asked]

    def for_each_subject[Result](self, make: Callable[[Reader], Result]) -> tuple[Result, dict[str, Result] | None]:
        """What `make` gives for the first subject, and for each, unless it never asks whom it is about.

        So a card cannot show everyone's figures under a group's name.
        """
        readers = [replace(self, subject=subject) for subject in self.gate.subjects] or [replace(self)]
        first = make(readers[0])
        if not readers[0]._asked_for_subject or not self.gate.subjects:
            return first, None
        return first, {readers[0].subject.key: first} | {other.subject.key: make(other) for other in readers[1:]}

    def _gated(self, sql: str, parameters: tuple[object, ...]) -> str:
        if relations := self.gate.relations(dict.fromkeys(re.findall(r"\w+", sql))):
            named = ", ".join(f'"{name}" AS NOT MATERIALIZED ({query})' for name, query in relations.items())
            sql = f"WITH {named} FROM ({sql})"
        if parameters:  # binding them in Python would make DuckDB import pandas
            sql = f"PREPARE asked AS {sql}; EXECUTE asked({', '.join(map(literal, parameters))})"
        return sql
