"""How a file spells its times and numbers, from a sample. Rows that spell them otherwise are read the slow way."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pulsepath.ingest.formats.rows import Rows
from pulsepath.ingest.mapping import PROPERTY, ResolvedSource, locate

_SAMPLE_ROWS = 500
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?Z?)?")
_LOCAL = re.compile(r"(\d\d?)([-/.])\d\d?\2\d{4}(?:(,? )\d\d?:\d\d(:\d\d)?(\.\d+)?( [AP]M)?)?")
_EPOCH = re.compile(r"1\d{9}(\d{3}){0,2}")
_DECIMALS = re.compile(r"-?\d+([.,])(?:\d{1,2}|\d{4,})|-?0([.,])\d+|-?[\d.]+\.\d{3}(,)\d+")


@dataclass(frozen=True)
class Spelling:
    iso_shape: str = ""
    """A LIKE pattern for its ISO 8601 times."""
    local_format: str = ""
    """A strptime pattern for times like 3/13/2024 6:55, with `{}` for the day and the month."""
    epoch_digits: int = 0
    """The length of its epochs: 10 for seconds, 13 for milliseconds or 16 for microseconds."""
    decimal_mark: str = "."
    """A point, a comma, or empty where the file may use either."""


def spelling_of(resolved: ResolvedSource, rows: Rows, table: pa.Table) -> tuple[Spelling, bool]:
    """Also whether the sample has a date that can only be day-first."""
    sample = table.take(pa.array(range(0, len(table), len(table) // _SAMPLE_ROWS + 1)))
    columns = resolved.kind.columns
    numbers = [column.name for column in columns if column.read_as in ("number", "length", "answer")]
    numbers += [name for name in resolved.fields if name.startswith(PROPERTY)]
    texts = (text for name in numbers for text in _texts(resolved, rows, sample, name))
    marks = {found[found.lastindex or 0] for text in texts if (found := _DECIMALS.fullmatch(text))}
    mark = marks.pop() if len(marks) == 1 else "" if rows.has_decimal_commas else "."

    times = _texts(resolved, rows, sample, columns[1].name) if columns[1].required else []
    if shapes := [re.sub(r"\d", "_", text) for text in times if _ISO.fullmatch(text)]:
        return Spelling(iso_shape=max(shapes, key=len), decimal_mark=mark), False
    if dates := [found for text in times if (found := _LOCAL.fullmatch(text))]:
        _, separator, gap, seconds, fraction, half = dates[0].groups("")
        clock = f"{gap}{'%I' if half else '%H'}:%M{seconds and ':%S'}{fraction and '.%f'}{half and ' %p'}"
        pattern = separator.join(["{}", "{}", "%Y"]) + (gap and clock)
        return Spelling(local_format=pattern, decimal_mark=mark), any(int(found[1]) > 12 for found in dates)
    digits = max((len(text) for text in times if _EPOCH.fullmatch(text)), default=0)
    return Spelling(epoch_digits=digits, decimal_mark=mark), False


def needs_no_trimming(column: pa.ChunkedArray) -> bool:
    """Whether every value starts and ends with a visible ASCII character. Looking at two bytes spares a slow trim."""
    if column.type != pa.string():
        return bool(pa.types.is_integer(column.type))
    for chunk in column.chunks:
        _, ends, text = chunk.buffers()
        offsets = np.frombuffer(ends, np.int32)[chunk.offset : chunk.offset + len(chunk) + 1]
        filled = offsets[1:] > offsets[:-1]
        if filled.any():
            edges = np.frombuffer(text, np.uint8)[np.concatenate([offsets[:-1][filled], offsets[1:][filled] - 1])]
            if edges.min() < ord("!") or edges.max() > ord("~"):
                return False
    return True


def _texts(resolved: ResolvedSource, rows: Rows, sample: pa.Table, column: str) -> list[str]:
    paths = resolved.fields[column].paths if column in resolved.fields else ()
    location = next(filter(None, (locate(path, rows.names) for path in paths)), None)
    if location is None or location.keys:
        return []
    if not rows.is_json:
        cells = sample[f"c{rows.names.index(location.name)}"]
        values = cells.to_pylist() if _is_text_or_whole(cells.type) else []
    else:
        values = []
        with suppress(ValueError, AttributeError, RecursionError, TypeError):
            values += [json.loads(record).get(location.name) for record in sample["c0"][:20].to_pylist()]
    return [str(value).strip() for value in values if isinstance(value, str | int)]


def _is_text_or_whole(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.int64()) or pa.types.is_dictionary(kind)
