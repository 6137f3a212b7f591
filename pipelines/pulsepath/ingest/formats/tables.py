"""Files that hold several tables: workbooks, SQLite databases, and text in titled sections. Each table comes as CSV."""

import csv
import io
import itertools
import re
import sqlite3
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import IO, Any

from pulsepath.errors import InputError
from pulsepath.sqltext import identifier

Tables = dict[str, Callable[[], Iterator[str]]]
"""Each table's text, by its name."""

SQLITE = b"SQLite format 3\0"
MAX_SQLITE_BYTES = 1 << 30
_ROWS_A_PIECE = 1 << 13
_LAST_SHEET_ROW = 1 << 20
_MOST_CELLS = 20_000_000
_TITLE_AND_HEADER = re.compile(r'(?:\A|\n[,;\t]{0,999}\n)"?([^\n,;\t"]{1,99})"?[,;\t]{0,999}\n(?=([^\n]*))')


def as_csv(rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    rows = iter(rows)
    while True:
        piece = io.StringIO()
        csv.writer(piece).writerows(itertools.islice(rows, _ROWS_A_PIECE))
        if not piece.tell():
            return
        yield piece.getvalue().replace("\r\n", "\n").replace("\r", "\n")


def sections(text: str) -> dict[str, tuple[int, str]]:
    """The tables of a text in which each has a title, then a header: the lines before each, and its own."""
    if not _TITLE_AND_HEADER.match(text):
        return {}
    starts = [found for found in _TITLE_AND_HEADER.finditer(text) if _is_header(found[2])]
    titles = [found[1].strip() for found in starts]
    if not 1 < len(starts) < 100 or starts[0].start() or len(set(titles)) < len(titles):
        return {}
    if len({found[2] for found in starts}) == 1:  # One table, printed in pages.
        return {}
    ends = [found.start() + 1 for found in starts[1:]] + [len(text)]
    if any(text.count('"', 0, end) % 2 for end in ends):
        return {}
    return {
        title: (text.count("\n", 0, found.end()), text[found.end() : end])
        for title, found, end in zip(titles, starts, ends, strict=True)
    }


def _is_header(line: str) -> bool:
    names = [name.strip('" ') for name in re.split("[,;\t]", line.rstrip(",;\t"))]
    return len(names) > 1 and all(name[:1].isalpha() for name in names)


def sheets(stream: IO[bytes]) -> Tables:
    import openpyxl

    with _workbook_errors():
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        return {sheet.title: partial(_sheet_text, sheet) for sheet in workbook.worksheets}


def _sheet_text(sheet: Any) -> Iterator[str]:
    sheet.reset_dimensions()  # Writers misstate them.
    pieces = as_csv(_padded(itertools.islice(sheet.iter_rows(values_only=True), _LAST_SHEET_ROW)))
    while True:
        with _workbook_errors():
            piece = next(pieces, "")
        if not piece:
            return
        yield piece


def _padded(rows: Iterable[Sequence[Any]]) -> Iterator[list[Any]]:
    """A sheet leaves out the empty cells at the end of a row."""
    width = n_cells = 0
    for row in rows:
        if (n_cells := n_cells + max(width, len(row))) > _MOST_CELLS:
            raise InputError(f"a sheet has over {_MOST_CELLS:,} cells; save it as CSV")
        cells = [_cell(value) for value in row]
        width = max(width, max((n for n, cell in enumerate(cells, 1) if cell is not None), default=0))
        yield (cells + [None] * width)[:width] if cells else []


def _cell(value: Any) -> Any:
    if isinstance(value, int | float) and not isinstance(value, bool):
        # A spreadsheet keeps 15 digits; with an exponent, a longer id is known to have been rounded.
        return f"{value:.15g}" if abs(value) < 1e15 else f"{value:e}"
    return " ".join(value.splitlines()) if isinstance(value, str) else value


@contextmanager
def _workbook_errors() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part makes its parsers raise.
        raise InputError(f"it is a damaged workbook ({type(error).__name__})") from None


def sqlite_content(stream: IO[bytes]) -> bytearray:
    content = bytearray()
    while block := stream.read(1 << 24):
        content += block
        if len(content) > MAX_SQLITE_BYTES:
            raise InputError(
                f'it is over {MAX_SQLITE_BYTES >> 20} MiB; unpack it, and read it by url = "sqlite:///..."'
            )
    page_bytes, n_pages = int.from_bytes(content[16:18], "big"), int.from_bytes(content[28:32], "big")
    if len(content) < max(100, (1 << 16 if page_bytes == 1 else page_bytes) * n_pages):
        raise EOFError("the database stops short")
    content[18:20] = b"\1\1"  # In memory there is no write-ahead log.
    return content


def sqlite_rows(content: bytearray, *queries: str) -> Iterator[Sequence[Any]]:
    """The column names, then the rows, of the first query that the database has the tables and columns for."""
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
        try:
            db.deserialize(content)
            # A view is the file's own code, and may never end.
            db.set_authorizer(lambda *about: sqlite3.SQLITE_DENY if about[-1] else sqlite3.SQLITE_OK)
            db.text_factory = partial(bytes.decode, errors="replace")
            for query in queries:
                try:
                    rows = db.execute(query)
                except sqlite3.OperationalError as error:
                    if str(error).startswith("no such"):
                        continue
                    raise
                yield [column[0] for column in rows.description]
                yield from rows
                return
        except sqlite3.Error, UnicodeError, MemoryError:
            raise InputError("it is a damaged SQLite database") from None


def sqlite_tables(stream: IO[bytes]) -> Tables:
    content = sqlite_content(stream)
    listed = sqlite_rows(content, "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
    names = [str(name) for (name,) in listed][1:]
    return {name: partial(_table_text, content, name) for name in names}


def _table_text(content: bytearray, name: str) -> Iterator[str]:
    return as_csv(sqlite_rows(content, f"SELECT * FROM {identifier(name)}"))
