"""Reading a destination with its own driver, and comparing it with the lake."""

import json
import math
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

import psycopg

import pulsepath
from pulsepath.lake.manifest import latest


def query(url, sql):
    is_file = url.startswith("sqlite")
    with closing(sqlite3.connect(url.removeprefix("sqlite:///")) if is_file else psycopg.connect(url)) as db:
        result = db.execute(sql)
        rows = result.fetchall() if result.description else None
        db.commit()
    return rows


def differing_tables(store, url, names, schema=None):
    states, found = latest(store).tables, []
    with pulsepath.connect(store.location) as lake:
        for name in names:
            kinds = states[name].types.values()
            ours, theirs = lake.execute(f"FROM {name}").fetchall(), query(url, f"SELECT * FROM {_in(schema, name)}")
            if Counter(_row(row, kinds) for row in ours) != Counter(_row(row, kinds) for row in theirs):
                found.append(name)
    return found


def _in(schema, name):
    return f'{schema}."{name}"' if schema else f'"{name}"'


def _row(row, kinds):
    return json.dumps([_plain(_from_text(value, kind)) for value, kind in zip(row, kinds, strict=True)], sort_keys=True)


def _from_text(value, kind):
    """SQLite keeps these as text."""
    if not isinstance(value, str):
        return value
    if kind.endswith(("]", ")")) and not kind.startswith(("DECIMAL", "ENUM")):
        return json.loads(value)
    return {"TIMESTAMP": datetime.fromisoformat, "UBIGINT": int}.get(kind, str)(value)


def _plain(value):
    match value:
        case list():
            return list(map(_plain, value))
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
        case date() | UUID():
            return str(value)
        case float() if math.isnan(value):
            return None
        case float() if not value.is_integer():  # a view's sum may be added up in another order
            return float(f"{value:.13g}")
        case int() | float() | Decimal():
            return int(value)
    return value
