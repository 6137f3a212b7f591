"""Rows that are not yet one to a sample, with a whole time and a plain number: the reader makes them so.

The first rows show the shape. A file that has none of these shapes passes through untouched.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from pulsepath.config.kinds import KINDS
from pulsepath.config.sources import Source
from pulsepath.errors import InputError
from pulsepath.ingest.formats import units
from pulsepath.ingest.formats.paths import EACH, PLACE, Keys, as_text, list_of, spread
from pulsepath.ingest.formats.rows import Numbering, Rows, numbered
from pulsepath.ingest.formats.sample import (
    CLOCK,
    DATE,
    MIDNIGHT,
    NUMBER,
    TIME,
    Leaves,
    are_mostly,
    dotted,
    look,
    records,
)
from pulsepath.ingest.mapping import locate, plain

JOIN = " + "
_SAMPLE_ROWS = 32
_ROWS_AT_ONCE = 1 << 12
_MEASURES = ("bpm", "steps", "answer", "minutes", "moderate_minutes", "vigorous_minutes", "factor")
_OFFSET_NAME = re.compile(r"(time|start)?offset(in)?(s|secs?|seconds|ms|millis|milliseconds|minutes)?|elapsed\w*")
_LONGEST_OFFSET_SECONDS = 2 * 86400


@dataclass(frozen=True)
class _Recipe:
    """The fields that a column is made of, and how, if there is more to it than taking the one."""

    fields: tuple[Keys, ...]
    combine: Callable[..., pa.Array] | None = None


def reshaped(rows: Rows, paths: Mapping[str, str], source: Source) -> Rows:
    """`paths` has each column's field as the config names it; reshaped rows have those names for their columns."""
    leaves, rows = look(rows, _SAMPLE_ROWS)
    kind = KINDS[source.kind]
    needed = [column for column in paths if column in kind.required + kind.one_of]
    recipes = {
        column: recipe
        for column, path in paths.items()
        if (recipe := _named(column, path, leaves, rows, source) or (column in needed and _in_a_list(path, leaves)))
    }
    for column in paths:
        if better := _with_unit(column, recipes.get(column), leaves, source) or _joined(
            column, recipes, leaves, source
        ):
            recipes[column] = better
    leading = [c for c in recipes if c in (*_MEASURES, "timestamp", "day") or EACH in paths[c].split(".")]
    lists = {way for column in leading for keys in recipes[column].fields if (way := list_of(keys))}
    if not lists and not any(recipe.combine for recipe in recipes.values()):
        return rows
    for column in ("bpm", "steps"):
        if lists and column in recipes and source.kind in ("heart_rate", "steps"):
            recipes |= _time_of_each(recipes[column].fields[0], recipes.get("timestamp"), leaves, source)
    if (
        not rows.is_json
        and all(len(keys) == 1 for r in recipes.values() if r.combine for keys in r.fields)
        and not lists
    ):
        return _with_columns(rows, {paths[column]: recipe for column, recipe in recipes.items() if recipe.combine})
    # JSON may have an optional field only further on.
    unseen = {path: _Recipe((tuple(path.split(".")),)) for c, path in paths.items() if rows.is_json and c not in needed}
    by_path = unseen | {paths[column]: _first_items(recipe, lists) for column, recipe in recipes.items()}
    # Rows that agree on every mapped field are still told apart.
    by_path["(place)"] = _Recipe(((*min(lists), PLACE) if lists else (),))
    return Rows(
        tuple(by_path), _spread_tables(rows, list(by_path.values())), has_decimal_commas=rows.has_decimal_commas
    )


def _route(path: str, leaves: Leaves, rows: Rows) -> Keys | None:
    for spelling in (str, plain):
        for keys in leaves:
            if spelling(path) in (spelling(dotted(keys)), spelling(".".join(keys))) and (PLACE in keys) == (
                PLACE in path
            ):
                return keys
    if (location := locate(path, rows.names)) is None:
        return None
    keys = (location.name, *location.keys)
    return (*keys, EACH, "1") if (*keys, EACH, "1") in leaves else keys


def _named(column: str, path: str, leaves: Leaves, rows: Rows, source: Source) -> _Recipe | None:
    if JOIN not in path or path in rows.names:
        return _Recipe((keys,)) if (keys := _route(path, leaves, rows)) else None
    base, added = (_route(part, leaves, rows) for part in path.split(JOIN, 1))
    return _sum_of(base, added, leaves, source) if base and added else None


def _in_a_list(path: str, leaves: Leaves) -> _Recipe | None:
    found = [keys for keys in leaves if EACH in keys and plain(".".join(_below_list(keys))) == plain(path)]
    return _Recipe((found[0],)) if len(found) == 1 else None


def _below_list(keys: Keys) -> Keys:
    return keys[len(keys) - keys[::-1].index(EACH) :]


def _first_items(recipe: _Recipe, lists: set[Keys]) -> _Recipe:
    """A list that does not hold the samples gives its first item."""
    fields = (
        keys if list_of(keys) in {None, *lists} else tuple("0" if key == EACH else key for key in keys)
        for keys in recipe.fields
    )
    return replace(recipe, fields=tuple(fields))


def _sum_of(base: Keys, added: Keys, leaves: Leaves, source: Source) -> _Recipe:
    if not are_mostly(NUMBER, leaves.get(added, ["0"])):
        return _Recipe((base, added), _at_clock)
    unit = source.units.get("timestamp") or units.unit_in_name("minutes", dotted(added).removesuffix(f".{PLACE}"))
    return _Recipe((base, added), partial(_at_offset, 60 * units.words("minutes")[unit or "s"]))


def _joined(column: str, recipes: dict[str, _Recipe], leaves: Leaves, source: Source) -> _Recipe | None:
    """A time that is only a date takes the time of day beside it, and the other way round."""
    pattern, recipe = source.timestamp_format, recipes.get(column)
    if column not in ("timestamp", "ended_at") or (pattern and "%M" not in pattern) or (recipe and recipe.combine):
        return None
    pairs = dates_and_clocks(leaves, is_end=column == "ended_at")
    pairs = [pair for pair in pairs if (recipe.fields[0] in pair if recipe else column == "timestamp")]
    if len(pairs) > 1:
        raise InputError(f'it has several dates or times of day; name the two, as in columns.{column} = "date + time"')
    return _Recipe(pairs[0], _at_clock) if pairs else None


def dates_and_clocks(leaves: Leaves, is_end: bool = False) -> list[tuple[Keys, Keys]]:
    """The pairs of fields that are the date and the time of day of one start, or of one end."""

    def rest_of_name(keys: Keys) -> str:
        return re.sub("timeofday|timestamp|date|day|time|clock|hour|local|of", "", plain(keys[-1]))

    def is_a_length(keys: Keys) -> bool:
        return bool(re.search("dur|elapsed|moving|total|length|pace|spent|lap|best|avg", plain(keys[-1])))

    def ends(keys: Keys) -> bool:
        return bool(re.match("end|stop|finish|to$|until", rest_of_name(keys)))

    clocks = [
        k for k, values in leaves.items() if ends(k) == is_end and not is_a_length(k) and are_mostly(CLOCK, values)
    ]
    dates = [keys for keys, values in leaves.items() if clocks and are_mostly(DATE, values)]
    pairs = [(date, clock) for date in dates for clock in clocks if is_end or not ends(date)]
    return [pair for pair in pairs if rest_of_name(pair[0]) == rest_of_name(pair[1])] or pairs


def _time_of_each(value: Keys, time: _Recipe | None, leaves: Leaves, source: Source) -> dict[str, _Recipe]:
    """Where samples have no time of their own, each is at its key, offset or place from the record's time."""
    if EACH not in value or (time and any(list_of(keys) == list_of(value) for keys in time.fields)):
        return {}
    if time and list_of(time.fields[-1]):  # A list of times beside the list of values.
        return {}
    way = value[: len(value) - len(_below_list(value)) - 1]
    beside = [keys for keys in leaves if keys[:-1] == (*way, EACH) and _OFFSET_NAME.fullmatch(plain(keys[-1]))]
    own = next((keys for keys in [(*way, PLACE), (*way, EACH, "0"), *beside] if keys in leaves), None)
    if own and are_mostly(TIME, leaves[own]):
        return {"timestamp": _Recipe((own,))}
    if time is None:
        return {}
    if own:
        return {"timestamp": _sum_of(time.fields[0], own, leaves, source)}
    if (interval := (*way[:-1], "interval")) in leaves:
        return {"timestamp": _Recipe((time.fields[0], (*way, PLACE), interval), partial(_at_offset, 1.0))}
    raise InputError(
        'its samples have no time of their own; name their time, or their offset as in columns.timestamp = "start + '
        'samples.offset"'
    )


def _at_clock(date: pa.Array, clock: pa.Array) -> pa.Array:
    day = pc.replace_substring_regex(pc.utf8_trim_whitespace(date), MIDNIGHT, "")
    # Without its time of day, a row is not put at midnight.
    clock = pc.if_else(pc.equal(clock := pc.utf8_trim_whitespace(clock), ""), None, clock)
    return pc.binary_join_element_wise(day, clock, " ")


def _at_offset(unit_seconds: float, start: pa.Array, *factors: pa.Array) -> pa.Array:
    def later(time: str | None, offset: str | None, interval: str | None = "1") -> str | None:
        with suppress(TypeError, ValueError, OverflowError):
            seconds = float(offset) * float(interval) * unit_seconds  # type: ignore[arg-type]
            if time and abs(seconds) <= _LONGEST_OFFSET_SECONDS:
                if not re.fullmatch(r"\d{9,19}(\.\d*)?", time):
                    return (datetime.fromisoformat(time) + timedelta(seconds=seconds)).isoformat()
                per_second = 1000 ** max((len(time.partition(".")[0]) - 9) // 3, 0)
                return str(round((float(time) / per_second + seconds) * 1000))
        return time and "an offset that cannot be added"

    return as_text([later(*row) for row in zip(*(column.to_pylist() for column in (start, *factors)), strict=True)])


def _with_unit(column: str, recipe: _Recipe | None, leaves: Leaves, source: Source) -> _Recipe | None:
    """A number whose unit is in the field beside it, or a duration that is written like 1:02:30 or PT30M."""
    known = units.words(column)
    if not known or not recipe or column in source.units:
        return None
    keys = recipe.fields[0]
    if units.factor(column, dotted(keys)) != 1:
        return None
    if column != "bpm" and any(units.spelled_minutes(value) is not None for value in leaves.get(keys, ())):
        return _Recipe((keys,), _from_spelled)
    names = {plain(name) + ending for name in (keys[-1], "") for ending in ("unit", "units")}
    for other, values in leaves.items():
        if other[:-1] == keys[:-1] and plain(other[-1]) in names and any(value.lower() in known for value in values):
            return _Recipe((keys, other), partial(_in_units, known))
    return None


def _from_spelled(texts: pa.Array) -> pa.Array:
    minutes = [(text, units.spelled_minutes(text or "")) for text in texts.to_pylist()]
    return as_text([text if value is None else f"{value:.6f}" for text, value in minutes])


def _in_units(known: dict[str, float], texts: pa.Array, written: pa.Array) -> pa.Array:
    def converted(text: str | None, unit: str | None) -> str | None:
        factor = known.get(unit.strip().lower()) if unit else 1
        if not text or factor == 1:
            return text
        return (
            f"{float(text.replace(',', '.')) * factor:.6f}" if factor and NUMBER.fullmatch(text) else "in another unit"
        )

    return as_text(list(map(converted, texts.to_pylist(), written.to_pylist())))


def _with_columns(rows: Rows, recipes: dict[str, _Recipe]) -> Rows:
    """Keeps a flat table as it is, but for the columns that are made anew."""
    replaced = {location.name for path in recipes if (location := locate(path, rows.names))}
    kept = [position for position, name in enumerate(rows.names) if name not in replaced]

    def with_columns(table: pa.Table) -> pa.Table:
        def text(keys: Keys) -> pa.Array:
            return table[f"c{rows.names.index(keys[0])}"].cast(pa.string())

        made = [_made(recipe, [text(keys) for keys in recipe.fields]) for recipe in recipes.values()]
        return numbered(table["line"], [table[f"c{position}"] for position in kept] + made, table["problem"])

    return replace(rows, names=(*(rows.names[i] for i in kept), *recipes), tables=map(with_columns, rows.tables))


def _made(recipe: _Recipe, fields: Sequence[pa.Array]) -> pa.Array:
    return recipe.combine(*fields) if recipe.combine else fields[0]


def _spread_tables(rows: Rows, recipes: Sequence[_Recipe]) -> Iterator[pa.Table]:
    fields, own_lines = {keys: keys for recipe in recipes for keys in recipe.fields}, Numbering()
    for table in rows.tables:
        for start in range(0, len(table), _ROWS_AT_ONCE):
            piece = table.slice(start, _ROWS_AT_ONCE)
            found = records(rows, piece)
            problems = [
                problem if isinstance(record, dict) else "not a JSON object"
                for record, problem in zip(found, piece["problem"].to_pylist(), strict=True)
            ]
            origins, values = spread([None if bad else one for one, bad in zip(found, problems, strict=True)], fields)
            # A row that cannot be split has no samples, and still has a fate.
            unsplit = sorted({i for i, problem in enumerate(problems) if problem} - set(origins))
            texts = {keys: as_text([*values[keys], *[None] * len(unsplit)]) for keys in fields}
            origins = pa.array([*origins, *unsplit], pa.int64())
            order = pc.sort_indices(origins)
            columns = [_made(recipe, [texts[keys] for keys in recipe.fields]).take(order) for recipe in recipes]
            origins = origins.take(order)
            yield numbered(
                own_lines(piece["line"].take(origins)), columns, pa.array(problems, pa.string()).take(origins)
            )
