"""What a section of the report is made of. All text is escaped on its way into the page."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import duckdb

from pulsepath.lake.manifest import Manifest


class NoData(Exception):
    """Raised by a section that has nothing to show. The message, a sentence, says why."""


@dataclass(frozen=True)
class Reader:
    """One published version of the lake, and the user whose page this is, if it is anyone's."""

    db: duckdb.DuckDBPyConnection
    manifest: Manifest
    user_id: str | None

    def has(self, table: str) -> bool:
        """Whether a table, not a view, has rows."""
        return table in self.manifest.tables and self.manifest.tables[table].rows > 0

    def rows(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.db.execute(sql, parameters).fetchall()


@dataclass(frozen=True)
class Figures:
    """A row of headline figures, each a label and its value."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Chart:
    title: str
    how_to_read: str
    option: dict[str, Any]
    """An ECharts option. Dates become ISO text, and NaN becomes null."""
    wide: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    how_to_read: str
    columns: dict[str, str]
    """Each heading with its format, such as `,d` or `.1%`. Text has an empty one."""
    rows: Sequence[Sequence[object]]
    wide: bool = False


@dataclass(frozen=True)
class Widget:
    """Interactive: assets/NAME.html, NAME.css and NAME.js, which sets `widgets.NAME` to a function (element, data)."""

    name: str
    data: dict[str, Any]


Block = Figures | Chart | Table | Widget


@dataclass(frozen=True)
class Section:
    title: str
    summary: str
    blocks: Callable[[Reader], Iterable[Block]]
