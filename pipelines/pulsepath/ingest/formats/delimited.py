"""CSV and its relatives. Arrow splits regular lines; the csv module takes the irregular ones."""

import csv
import io
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.csv

from pulsepath.ingest.formats.rows import Rows, numbered
from pulsepath.ingest.formats.text import cut_short, line_feeds, whole_lines

_DELIMITERS = ",;\t|"
_HEADER_SEARCH_LINES = 50
_OPEN_QUOTE = "a quote is never closed"

Record = tuple[int, list[str] | None]
"""A line number and its fields, or None for an open quote."""


@dataclass(frozen=True)
class _Layout:
    names: tuple[str, ...]
    delimiter: str
    header_line: int
    is_padded: bool = False
    has_quotes: bool = True


def read_delimited(
    pieces: Iterator[str],
    score: Callable[[Sequence[str]], int],
    header: tuple[str, ...],
    max_line_bytes: int,
    may_quote: bool = True,
) -> Rows:
    """`score` counts the wanted columns among some names.

    `header` is for files that have none of their own, and `may_quote` says whether such a file's format has quoting.
    """
    csv.field_size_limit(max(csv.field_size_limit(), max_line_bytes))
    blocks = whole_lines(pieces, max_line_bytes)
    first = next(blocks)
    top = [line.decode() for line in itertools.islice(io.BytesIO(first[1]), _HEADER_SEARCH_LINES)]
    layout = _find_header(top, score, header)
    if not layout.header_line and layout.delimiter == "\t":
        layout = replace(layout, has_quotes=may_quote)
    if layout.header_line and not first[1].endswith(b"\n"):
        raise cut_short(layout.header_line)
    body = (layout.header_line + 1, first[1][len("".join(top[: layout.header_line]).encode()) :])
    tables = _tables(itertools.chain([body], blocks), layout, max_line_bytes)
    return Rows(layout.names, tables, has_decimal_commas=layout.delimiter == ";")


def _find_header(top: list[str], score: Callable[[Sequence[str]], int], header: tuple[str, ...]) -> _Layout:
    """The line and delimiter that give most of the wanted columns, then the most columns; the first of equals."""
    best, best_rank = _Layout((), ",", 0), (-1, 0)
    for number, line in enumerate(top, 1):
        for delimiter in [delimiter for delimiter in _DELIMITERS if delimiter in line] or ",":
            names = tuple(name.strip() for name in _split(line, delimiter) or ())
            rank = (score(names), sum(map(bool, names)))
            if rank > best_rank:
                best, best_rank = _Layout(names, delimiter, number, f"{delimiter} " in line), rank
        if best_rank[0] >= max(score(header), 2) and number >= best.header_line + 2:
            break
    if header and best_rank[0] < min(score(header), 2):
        for line, delimiter in itertools.product(top, _DELIMITERS):
            if len(header) in (line.count(delimiter) + 1, len(_split(line, delimiter) or ())):
                return _Layout(header, delimiter, 0)
    return best


def _split(line: str, delimiter: str, has_quotes: bool = True) -> list[str] | None:
    if not has_quotes:
        return line.rstrip("\n").split(delimiter)
    fields = next(csv.reader([line.rstrip("\n") + "\n"], delimiter=delimiter, skipinitialspace=True), [])
    return None if fields and fields[-1].endswith("\n") else fields


def _tables(blocks: Iterator[tuple[int, bytes]], layout: _Layout, max_line_bytes: int) -> Iterator[pa.Table]:
    carried = b""
    for (line, block), following in itertools.pairwise(itertools.chain(blocks, [(0, b"")])):
        line, block, carried = line - carried.count(b"\n"), carried + block, b""
        if not block:
            continue
        if regular := _split_regular(line, block, layout):
            tables, records = [regular[0]], regular[1]
        else:
            tables = []
            records, carried = _split_irregular(line, block, layout, max_line_bytes if following[1] else 0)
        if not block.endswith(b"\n") and records and records[-1][0] == line + block.count(b"\n"):
            last_line, fields = records[-1]
            if fields is None or ("".join(fields).strip() and len(fields) < _needed_width(layout)):
                raise cut_short(last_line)
        if records:
            tables = [pa.concat_tables([*tables, _fitted(records, layout)]).sort_by("line")]
        yield from tables


def _split_regular(line: int, block: bytes, layout: _Layout) -> tuple[pa.Table, list[Record]] | None:
    """The rows that have the header's width, and the others; None unless each line is one row."""
    if layout.is_padded or (layout.has_quotes and block.count(b'"', block.rfind(b"\n", 0, -1) + 1) % 2):
        return None
    others: list[Record] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        others.append((line + row.number - 1, _split(row.text, layout.delimiter, layout.has_quotes)))
        return "skip"

    names = [f"c{i}" for i in range(len(layout.names))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(block),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=layout.delimiter,
            quote_char=layout.has_quotes and '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    n_lines = line_feeds(block) + (not block.endswith(b"\n"))
    if len(table) + len(others) != n_lines:
        return None
    lines = np.delete(np.arange(line, line + n_lines), [number - line for number, _ in others])
    return numbered(lines, table.columns), others


def _split_irregular(line: int, block: bytes, layout: _Layout, max_carried: int) -> tuple[list[Record], bytes]:
    """Rows that may span lines, and the start of a row that the next block may finish.

    A stray quote costs its own line only: it never swallows the rows after it.
    """
    lines = io.StringIO(block.decode(), newline="\n").readlines()
    records: list[Record] = []
    start = 0
    while start < len(lines):
        origin = start
        rest = map(lines.__getitem__, range(origin, len(lines)))
        reader = csv.reader(rest, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
        try:
            for fields in reader:
                end = origin + reader.line_num
                if end - start > 1 and _swallows_rows(fields, lines[start:end], layout):
                    raise csv.Error
                records.append((line + start, fields))
                start = end
        except csv.Error as error:
            if "end of data" in str(error) and len(unfinished := "".join(lines[start:]).encode()) <= max_carried:
                return records, unfinished
            records.append((line + start, _split(lines[start], layout.delimiter)))
            start += 1
    return records, b""


def _swallows_rows(fields: list[str], lines: list[str], layout: _Layout) -> bool:
    """Whether a row that spans lines is really whole rows between two stray quotes."""
    n_delimiters = len(layout.names) - 1
    if not _needed_width(layout) <= len(fields) <= len(layout.names) + 1:
        return True
    holds_a_row = any("\n" in field and field.count(layout.delimiter) >= n_delimiters for field in fields)
    return holds_a_row and all(line.count(layout.delimiter) == n_delimiters for line in lines)


def _needed_width(layout: _Layout) -> int:
    return max((i for i, name in enumerate(layout.names, 1) if name), default=0)


def _fitted(records: list[Record], layout: _Layout) -> pa.Table:
    width, needed = len(layout.names), _needed_width(layout)
    problems: list[str | None] = []
    rows = []
    for _, fields in records:
        if fields is None:
            problems.append(_OPEN_QUOTE)
        elif "".join(fields[width:]).strip():
            problems.append("more fields than the header has")
        elif len(fields) < needed and "".join(fields).strip():
            problems.append("fewer fields than the header has")
        else:
            problems.append(None)
        row = (fields or [])[:width]
        rows.append(row + [""] * (width - len(row)))
    columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
    return numbered([line for line, _ in records], columns, problems)
