"""Which days of a table differ from what a database holds, going by a sum over each day's rows."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from pydantic import BaseModel

from pulsepath.outputs.destinations.shape import Shape
from pulsepath.outputs.published import Published
from pulsepath.sqltext import identifier, literal

UNDATED = ""
"""Stands for the day of rows that have none."""
_LONGEST_KEY = 2000  # bytes; PostgreSQL cannot index much more


class Held(BaseModel):
    """What the database holds of one table. It is stored there, in the same transaction as the rows."""

    shape: Shape
    stamp: str = ""
    files: dict[str, tuple[date | None, date | None]] = {}
    """The lake's files that the rows came from, with their first and last days."""
    sums: dict[str, str] = {}
    has_long_keys: bool = False


@dataclass(frozen=True)
class Changes:
    after: Held
    days: list[str] | None
    """To be replaced. None stands for the whole table."""


def changes(lake: Published, name: str, before: Held | None) -> Changes:
    """Reads only the days of files that have come or gone, so the cost does not follow the length of the history."""
    state = lake.manifest.tables[name]
    shape, stamp = Shape.of(state, lake.catalog.tables.get(name)), lake.stamp(name)
    files = {file.path: (file.first_day, file.last_day) for file in state.files}
    after = Held(shape=shape, stamp=stamp, files=files, has_long_keys=bool(before and before.has_long_keys))
    if after.has_long_keys:
        after.shape = shape.model_copy(update={"key": []})
    if before is None or before.shape != after.shape:
        before = None
    elif before.stamp == stamp:
        return Changes(before, [])

    first, last = _days_to_read(before, after) if before and shape.day == state.dated_by else (date.min, date.max)
    sums, longest_key = _sums(lake, name, after.shape, first, last)
    if longest_key > _LONGEST_KEY:
        return changes(lake, name, Held(shape=shape, has_long_keys=True))
    if before is None:
        after.sums = sums
        return Changes(after, None)
    unread = {day: held for day, held in before.sums.items() if day != UNDATED and not str(first) <= day <= str(last)}
    after.sums = unread | sums
    days = sorted(day for day in {*before.sums, *after.sums} if before.sums.get(day) != after.sums.get(day))
    return Changes(after, days if shape.day or not days else None)


def rows_query(name: str, shape: Shape, days: Collection[str] | None) -> str:
    columns = ", ".join(f"{value} AS c{number}" for number, value in enumerate(shape.values))
    query = f"SELECT {columns} FROM {identifier(name)} AS source"
    if days is None:
        return query
    day = f"source.{identifier(str(shape.day))}"
    chosen = [f"{day} IS NULL"] * (UNDATED in days)
    if dates := sorted(f"DATE {literal(text)}" for text in days if text != UNDATED):
        chosen.append(f"{day} IN ({', '.join(dates)})")
    return f"{query} WHERE {' OR '.join(chosen)}"


def _days_to_read(before: Held, after: Held) -> tuple[date, date]:
    spans = [(before.files | after.files)[path] for path in before.files.keys() ^ after.files.keys()]
    days = [day for span in spans for day in span]
    known = [day for day in days if day]
    return (min(known), max(known)) if known and len(known) == len(days) else (date.min, date.max)


def _sums(lake: Published, name: str, shape: Shape, first: date, last: date) -> tuple[dict[str, str], int]:
    day = identifier(shape.day) if shape.day else "CAST(NULL AS DATE)"
    within = f"{day} BETWEEN {literal(first)} AND {literal(last)} OR {day} IS NULL" if first > date.min else "true"
    key_bytes = " + ".join(["0", *(f"strlen({identifier(c)})" for c in shape.key if shape.types[c] == "VARCHAR")])
    # The outer hash mixes the columns' hashes, so that two rows cannot swap values unnoticed.
    found = lake.db.execute(f"""
        SELECT CAST({day} AS VARCHAR), hex(hash(count(*), sum(hash(hash({", ".join(shape.values)}))))), max({key_bytes})
        FROM {identifier(name)} WHERE {within} GROUP BY {day}""").fetchall()
    return {day or UNDATED: total for day, total, _ in found}, max((size or 0 for *_, size in found), default=0)
