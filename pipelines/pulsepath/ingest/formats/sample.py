"""A look at a file's first rows: which fields it has, however deep, and what their values are like."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from pulsepath.ingest.formats.paths import EACH, PLACE, Keys, opened
from pulsepath.ingest.formats.rows import Rows

Leaves = dict[Keys, list[str]]
"""The way to each field, and some of its values."""

MIDNIGHT = r"[T ]0?0:00(:00(\.0+)?)?$"
_DATE = r"(\d{1,4}[-/. ]+(\d\d?|[a-z]{3,9})[-/., ]+\d{1,4}\.?|[a-z]{3,9}\.? \d\d?,? \d{4}|(19|20)\d\d[01]\d[0-3]\d)"
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?(\s?[ap]\.?m\.?)? ?(z|utc|gmt)?([+-][\d:]+)?"
DATE = re.compile(rf"{_DATE}({MIDNIGHT})?", re.IGNORECASE)
CLOCK = re.compile(_CLOCK, re.IGNORECASE)
TIME = re.compile(
    rf"([a-z]+,? )?{_DATE}[T_, ]+(at )?{_CLOCK}( \S+)?|[12]\d{{9}}(\d{{3}}){{0,3}}(\.\d+)?", re.IGNORECASE
)
NUMBER = re.compile(r"-?\d+([.,]\d+)?")

_MOST_ITEMS, _MOST_FIELDS, _MOST_DEPTH = 16, 2000, 8


def look(rows: Rows, n_rows: int) -> tuple[Leaves, Rows]:
    """Rows from all over the first batch, and the file's rows with none used up."""
    first = next(rows.tables, None)
    leaves: Leaves = {} if rows.is_json else {(name,): [] for name in rows.names if name}
    if first is None:
        return leaves, rows
    sample = records(rows, first.take(list(range(0, len(first), len(first) // n_rows + 1)) or pa.array([], "int64")))
    for record in sample:
        for keys, value in itertools.islice(_leaves((), record), _MOST_FIELDS):
            if keys in leaves or len(leaves) < _MOST_FIELDS:
                leaves.setdefault(keys, []).extend([value] if value else [])
    parents = {keys[:depth] for keys in leaves for depth in range(len(keys))}
    leaves = {keys: values for keys, values in leaves.items() if keys not in parents}
    return leaves, replace(rows, tables=itertools.chain([first], rows.tables))


def records(rows: Rows, table: pa.Table) -> list[Any]:
    """Each row as an object; a line of JSON that is none stays text."""
    columns = [_values(column) for column in table.columns[2:]]
    if rows.is_json:
        return list(map(opened, columns[0]))
    return [dict(zip(rows.names, cells, strict=True)) for cells in zip(*columns, strict=True)]


def _values(column: pa.ChunkedArray) -> list[Any]:
    try:
        return (column.cast(pa.string()) if pa.types.is_temporal(column.type) else column).to_pylist()
    except pa.ArrowException, ValueError, OverflowError:  # Such as a date that Python has no type for.
        return [None] * len(column)


def are_mostly(pattern: re.Pattern[str], values: Sequence[str]) -> bool:
    return sum(len(value) < 80 and bool(pattern.fullmatch(value)) for value in values) > 0.7 * len(values)


def dotted(keys: Keys) -> str:
    """A field as the config names it. Only the places in a list of lists need the star."""
    needs_star = any(key.isdecimal() for key in keys[1:]) or PLACE in keys
    return ".".join(keys if needs_star else [key for key in keys if key != EACH])


def _leaves(keys: Keys, value: Any) -> Iterator[tuple[Keys, str]]:
    value = opened(value)
    if not isinstance(value, dict | list | tuple):
        if keys:
            yield keys, "" if value is None else str(value).strip()
    elif len(keys) >= _MOST_DEPTH:
        return
    elif isinstance(value, dict):
        is_map = bool(keys) and all(key[:1].isdecimal() for key in value)
        for key, inner in itertools.islice(value.items(), _MOST_ITEMS if is_map else None):
            if is_map:
                yield (*keys, PLACE), key
            yield from _leaves((*keys, EACH if is_map else key), inner)
    else:
        if not value:
            yield (*keys, EACH), ""
        for position, item in enumerate(value[:_MOST_ITEMS]):
            if isinstance(item, dict) and item.keys() == {"key", "value"}:
                yield from _leaves((*keys, str(item["key"])), item["value"])
            else:
                yield from _leaves((*keys, str(position) if keys[-1:] == (EACH,) else EACH), item)
