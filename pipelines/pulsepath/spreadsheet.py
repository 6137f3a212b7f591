"""CSV that a spreadsheet shows as it is, and never runs."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

_FORMULA = r"^[\s\x0b\xa0]*[=+@-]"


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe. Numbers are left alone."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(as_text, columns))
    writer.writerows(map(as_text, row) for row in rows)


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    write_csv(text, columns, rows)
    return text.getvalue()


def as_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # An unquoted carriage return would start a new row, and so a new cell.
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{cell}" if re.match(_FORMULA, cell) else cell


def text_in_sql(cell: str) -> str:
    """The same guard for DuckDB's CSV writer, which quotes a carriage return by itself."""
    return f"CASE WHEN regexp_matches({cell}, '{_FORMULA}') THEN chr(39) || {cell} ELSE {cell} END"
