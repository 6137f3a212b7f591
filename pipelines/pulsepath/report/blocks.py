"""What a section of the report is made of. All text is escaped on its way into the page."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import duckdb

from pulsepath.lake.manifest import Manifest
from pulsepath.report.charts import Chart, Rows
from pulsepath.sqltext import literal


class NoData(Exception):
    """Raised by a section that has nothing more to show. The message, a sentence, says why."""


@dataclass(frozen=True)
class Reader:
    """One published version of the lake, and the user whose page this is, if it is anyone's."""

    db: duckdb.DuckDBPyConnection
    manifest: Manifest
    user_id: str | None
    _answers: dict[str, Rows] = field(default_factory=dict)

    def has(self, table: str) -> bool:
        """Whether a table has rows, or a view has been built."""
        state = self.manifest.tables.get(table)
        return state is not None and bool(state.rows or state.view)

    def through(self, table: str) -> date | None:
        """The day that a table was last brought up to. After `run --until`, it can be before the lake's."""
        return self.manifest.tables[table].through if self.has(table) else None

    def rows(self, sql: str, *parameters: object) -> Rows:
        """A query that several sections ask runs once."""
        if parameters:  # binding them in Python would make DuckDB import pandas
            sql = f"PREPARE asked AS {sql}; EXECUTE asked({', '.join(map(literal, parameters))})"
        if sql not in self._answers:
            self._answers[sql] = self.db.execute(sql).fetchall()
        return self._answers[sql]

    def rows_of(self, table: str, sql: str, *parameters: object) -> Rows:
        """No rows if the table is empty or, as after a failed first run, does not exist."""
        return self.rows(sql, *parameters) if self.has(table) else []


@dataclass(frozen=True)
class Findings:
    """What the section comes to, in sentences."""

    title: str
    topics: Mapping[str, Sequence[str]]
    """A topic without sentences is left out."""

    @property
    def paragraphs(self) -> dict[str, str]:
        return {topic: " ".join(sentences) for topic, sentences in self.topics.items() if sentences}


@dataclass(frozen=True)
class Figures:
    """A row of headline figures, each a label, its value and perhaps a remark."""

    items: Sequence[tuple[str, str] | tuple[str, str, str]]


@dataclass(frozen=True)
class Table:
    title: str
    how_to_read: str
    columns: dict[str, str]
    """Each heading with its format, such as `,d` or `.1%`. Text has an empty one."""
    rows: Sequence[Sequence[object]]
    wide: bool = False
    shaded: bool = False
    """Whether percentages are coloured by their size."""
    if_empty: str = "None"


@dataclass(frozen=True)
class Widget:
    """Interactive: assets/NAME.html, NAME.css and NAME.js, which sets `widgets.NAME` to a function (element, data)."""

    name: str
    data: dict[str, Any]


@dataclass(frozen=True)
class Missing:
    """Stands where something could not be shown."""

    why: str


Block = Findings | Figures | Chart | Table | Widget | Missing


@dataclass(frozen=True)
class Section:
    title: str
    summary: str
    blocks: Callable[[Reader], Iterable[Block]]
