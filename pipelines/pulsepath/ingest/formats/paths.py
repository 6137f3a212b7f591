"""Picking values out of nested records. In a path, `*` is each item of a list or map, and `#` its position or key."""

import itertools
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import NoneType
from typing import Any

import pyarrow as pa

from pulsepath.errors import InputError

Keys = tuple[str, ...]

EACH, PLACE = "*", "#"
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
"""Numbers stay as they were written."""

_MAX_COLUMN_CHARACTERS = 1 << 28


def opened(value: Any) -> Any:
    """JSON that is held in a cell, as a list or an object."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return DECODER.decode(value)
    return value


def step(value: Any, key: str) -> Any:
    """In a list, a key is a position, the key of a {key, value} pair, or a member of any item."""
    value = opened(value)
    if not isinstance(value, list | tuple):
        return value.get(key) if isinstance(value, dict) else None
    if key.isdecimal():
        return value[int(key)] if len(key) < 10 and int(key) < len(value) else None
    if value and isinstance(value[0], tuple):  # A Parquet map.
        return dict(value).get(key)
    members = (item.get("value" if item.get("key") == key else key) for item in value if isinstance(item, dict))
    return next((member for member in members if member is not None), None)


def reach(values: Sequence[Any], keys: Keys) -> Sequence[Any]:
    for key in keys:
        values = [value.get(key) if type(value) is dict else step(value, key) for value in values]
    return values


def entries(value: Any) -> list[tuple[Any, Any]]:
    """The items of a list or map, each after its position or key. A lone value is a list of one."""
    value = opened(value)
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value if isinstance(value, list | tuple) else [] if value in (None, "") else [value]))


def list_of(keys: Keys) -> Keys | None:
    """The way to the first list or map that a path goes through."""
    return next((keys[:depth] for depth, key in enumerate(keys) if key in (EACH, PLACE)), None)


def spread[Name](records: Sequence[Any], paths: Mapping[Name, Keys]) -> tuple[Sequence[int], dict[Name, Sequence[Any]]]:
    """A row for each item of the lists that the paths go through: the record that it is from, and each path's value.

    Lists side by side are read in step, and a value outside them is repeated.
    """
    ways = {name: way for name, keys in paths.items() if (way := list_of(keys)) is not None}
    outer = {name: reach(records, keys) for name, keys in paths.items() if name not in ways}
    if not ways:
        return range(len(records)), outer
    lists = list(dict.fromkeys(ways.values()))
    items, origins = [], []
    for origin, values in enumerate(zip(*(reach(records, way) for way in lists), strict=True)):
        for pairs in itertools.zip_longest(*map(entries, values)):
            items.append(pairs)
            origins.append(origin)
    onward = {
        name: (str(lists.index(way)), "1" if paths[name][len(way)] == EACH else "0", *paths[name][len(way) + 1 :])
        for name, way in ways.items()
    }
    item_of_row, columns = spread(items, onward)
    origins = [origins[item] for item in item_of_row]
    return origins, columns | {name: [values[origin] for origin in origins] for name, values in outer.items()}


def as_text(values: Sequence[Any]) -> pa.Array:
    texts = values
    if not set(map(type, values)) <= {str, NoneType}:
        # An envelope's value is one object on many rows, and is spelled once.
        shown = {place: _shown(value) for place, value in {id(value): value for value in values}.items()}
        texts = [shown[id(value)] for value in values]
    if sum(map(len, filter(None, texts))) > _MAX_COLUMN_CHARACTERS:
        raise InputError(f"one field, repeated for each sample, comes to over {_MAX_COLUMN_CHARACTERS >> 20} MiB")
    try:
        return pa.array(texts, pa.string())
    except UnicodeError:  # JSON can spell half a surrogate pair, which UTF-8 cannot hold.
        return pa.array([text and text.encode(errors="replace") for text in texts], pa.string())


def _shown(value: Any) -> str | None:
    if value is None:
        return None
    return json.dumps(value, default=str) if isinstance(value, dict | list | bool) else str(value)
