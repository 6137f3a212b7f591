"""What a query reads, found by DuckDB's own parser."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import duckdb

from pulsepath.errors import ConfigError

_PARSE = "SELECT json_serialize_sql(?, skip_default := true, skip_null := true, skip_empty := true)"
_READS_FILES = re.compile(r"read_\w+|\w+_scan|glob")


@dataclass(frozen=True)
class Inputs:
    tables: frozenset[str] = frozenset()
    published: frozenset[str] = frozenset()
    """Tables that are read as they were last published."""
    files: frozenset[str] = frozenset()
    """Paths and patterns, as the query spells them."""
    mentioned: frozenset[str] = frozenset()
    """The words of a statement that has no syntax tree, such as a PIVOT. Any of them may be a table."""

    def __add__(self, other: Inputs) -> Inputs:
        return Inputs(*(mine | theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))


@cache
def inputs_of(query: str) -> Inputs:
    with _parser().cursor() as db:
        [(serialized,)] = db.execute(_PARSE, [query]).fetchall()
    tree = json.loads(serialized)
    if tree["error"] and tree["error_type"] == "parser":
        raise ConfigError(tree["error_message"].splitlines()[0])
    if tree["error"]:
        paths = re.findall(r"(?:read_\w+\(|FROM|JOIN)\s*'([^']+)'", query, re.IGNORECASE)
        return Inputs(files=frozenset(paths), mentioned=frozenset(re.findall(r"\w+", query.lower())))
    found = set(_references(tree["statements"], frozenset()))
    return Inputs(*(frozenset(name for kind, name in found if kind == wanted) for wanted in ("", "published", "file")))


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})


os.register_at_fork(before=_parser.cache_clear)  # its threads would be missing in the child


def _references(node: Any, local_names: frozenset[str]) -> Iterator[tuple[str, str]]:
    if isinstance(node, dict):
        if node.get("type") == "BASE_TABLE":
            schema, name = node.get("schema_name", "").lower(), node["table_name"]
            if re.search(r"[./]", name):
                yield "file", name
            elif schema in ("main", "published") or not (schema or name.lower() in local_names):
                yield schema.removeprefix("main"), name.lower()
        elif node.get("type") == "TABLE_FUNCTION" and _READS_FILES.fullmatch(node["function"]["function_name"]):
            yield from (("file", path) for path in _texts(node["function"].get("arguments", [])[:1]))
        if "cte_name" in node:  # a recursive query reads itself
            local_names |= {node["cte_name"].lower()}
        for definition in node.get("cte_map", {}).get("map", ()):
            yield from _references(definition["value"], local_names)
            local_names |= {definition["key"].lower()}
        node = [value for key, value in node.items() if key != "cte_map"]
    for child in node:
        if isinstance(child, dict | list):
            yield from _references(child, local_names)


def _texts(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and node.get("kind") == "STRING":
        yield node["text"]
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _texts(child)
