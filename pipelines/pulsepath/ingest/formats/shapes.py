"""Rows that are not yet one to a sample, with a whole time and a plain number: the reader makes them so.

The first rows show the shape. A file that has none of these shapes passes through untouched.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from pulsepath.config.kinds import KINDS
from pulsepath.config.sources import Source
from pulsepath.errors import InputError
from pulsepath.ingest.formats import combining, units
from pulsepath.ingest.formats.paths import EACH, PLACE, Keys, as_text, list_of, spread
from pulsepath.ingest.formats.rows import Numbering, Rows, numbered
from pulsepath.ingest.formats.sample import CLOCK, DATE, NUMBER, TIME, Leaves, are_mostly, dotted, look, records
from pulsepath.ingest.mapping import locate, plain

JOIN = " + "
_SAMPLE_ROWS = 32
_ROWS_AT_ONCE = 1 << 12
# A list that holds one of these has the samples. Any other is a detail of one row.
_LEADING = ("timestamp", "day", "bpm", "steps", "answer", "minutes", "moderate_minutes", "vigorous_minutes", "factor")
_OFFSET_NAME = re.compile(r"(time|start)?offset(in)?(s|secs?|seconds|ms|millis|milliseconds|minutes)?|elapsed\w*")
_DATE_AND_TIME_WORDS = re.compile(r"timeofday|timestamp|date|day|time|clock|hour|local|datum|uhrzeit|fecha|hora|heure")
_LENGTH_WORDS = re.compile("dur|elapsed|moving|total|length|pace|spent|lap|best|avg")


@dataclass(frozen=True)
class _Recipe:
    """The fields that a column is made of, and how, if there is more to it than taking the one."""

    fields: tuple[Keys, ...]
    combine: Callable[..., pa.Array] | None = None


def reshaped(rows: Rows, paths: Mapping[str, str], source: Source) -> Rows:
    """`paths` has each column's field as the config names it; reshaped rows have those names for their columns."""
    leaves, rows = look(rows, _SAMPLE_ROWS)
    shape = _Shape(leaves, rows.names, paths, source)
    made = {paths[column]: recipe for column, recipe in shape.recipes.items() if recipe.combine}
    if not shape.lists and not made:
        return rows
    if not (rows.is_json or shape.lists or any(keys[1:] for recipe in made.values() for keys in recipe.fields)):
        return _with_columns(rows, made)
    # JSON may have an optional field only further on.
    optional = [path for column, path in paths.items() if rows.is_json and column not in shape.needed]
    by_path = {path: _Recipe((tuple(path.split(".")),)) for path in optional}
    by_path |= {paths[column]: _first_items(recipe, shape.lists) for column, recipe in shape.recipes.items()}
    # Rows that agree on every mapped field are still told apart.
    by_path["(place)"] = _Recipe(((*min(shape.lists), PLACE) if shape.lists else (),))
    tables = _spread_tables(rows, list(by_path.values()))
    return Rows(tuple(by_path), tables, has_decimal_commas=rows.has_decimal_commas)


def dates_and_clocks(leaves: Leaves, is_end: bool = False) -> dict[tuple[Keys, Keys], bool]:
    """Fields that may be the date and the time of day of one start, or one end; and whether their names agree."""

    def subject(keys: Keys) -> str:
        return _DATE_AND_TIME_WORDS.sub("", plain(keys[-1]))

    def ends(keys: Keys) -> bool:
        return bool(re.match("end|stop|finish|to$|until", subject(keys)))

    clocks = [keys for keys, values in leaves.items() if are_mostly(CLOCK, values) and ends(keys) == is_end]
    clocks = [keys for keys in clocks if keys[-1] != PLACE and not _LENGTH_WORDS.search(plain(keys[-1]))]
    dates = [keys for keys, values in leaves.items() if clocks and are_mostly(DATE, values)]
    pairs = [(date, clock) for date in dates for clock in clocks if is_end or not ends(date)]
    alike = [pair for pair in pairs if subject(pair[0]) == subject(pair[1])]
    alike = alike or [pair for pair in pairs if is_end or subject(pair[1]) in ("", "at", "start", "started", "event")]
    return dict.fromkeys(alike, True) or dict.fromkeys(pairs, False)


class _Shape:
    """How each of a source's columns is made, and the lists that hold the samples."""

    def __init__(self, leaves: Leaves, names: Sequence[str], paths: Mapping[str, str], source: Source) -> None:
        self._leaves, self._names, self._source = leaves, names, source
        self._by_name = {name: keys for keys in leaves for name in (".".join(keys), dotted(keys))}
        self._by_name = {plain(name): keys for name, keys in self._by_name.items() if PLACE not in keys} | self._by_name
        kind = KINDS[source.kind]
        self.needed = [column for column in paths if column in kind.required + kind.one_of]
        self.recipes = {column: recipe for column, path in paths.items() if (recipe := self._named(path))}
        self._look_in_lists({column: paths[column] for column in self.needed}, lambda _: True)
        leading = [column for column in self.recipes if column in _LEADING or EACH in paths[column].split(".")]
        self.lists = {way for column in leading for keys in self.recipes[column].fields if (way := list_of(keys))}
        self._look_in_lists(paths, self.lists.__contains__)
        for column in paths:
            if better := self._with_unit(column) or self._joined(column):
                self.recipes[column] = better
        measure = self.recipes.get({"heart_rate": "bpm", "steps": "steps"}.get(source.kind, ""))
        if measure and (time := self._time_of_each(measure.fields[0])):
            self.recipes["timestamp"] = time

    def _route(self, path: str) -> Keys | None:
        if keys := self._by_name.get(path) or self._by_name.get(plain(path)):
            return keys
        if (location := locate(path, self._names)) is None:
            return None
        keys = (location.name, *location.keys)
        for depth in range(1, len(keys)):
            if (*keys[:depth], EACH) in self._leaves and keys[depth].isidentifier():  # A list that is empty so far.
                return (*keys[:depth], EACH, *keys[depth:])
        return (*keys, EACH, "1") if (*keys, EACH, "1") in self._leaves else keys

    def _named(self, path: str) -> _Recipe | None:
        if JOIN not in path or path in self._names:
            return _Recipe((keys,)) if (keys := self._route(path)) else None
        base, added = map(self._route, path.split(JOIN, 1))
        return self._sum_of(base, added) if base and added else None

    def _look_in_lists(self, paths: Mapping[str, str], may_hold_it: Callable[[Keys | None], bool]) -> None:
        inside = [keys for keys in self._leaves if EACH in keys and may_hold_it(list_of(keys))]
        for column in paths.keys() - self.recipes.keys():
            found = [
                keys for keys in inside if plain(".".join(keys[len(_last_list(keys)) + 1 :])) == plain(paths[column])
            ]
            self.recipes |= {column: _Recipe((found[0],))} if len(found) == 1 else {}

    def _sum_of(self, base: Keys, added: Keys) -> _Recipe:
        if not are_mostly(NUMBER, self._leaves.get(added, ["0"])):
            return _Recipe((base, added), combining.at_clock)
        name = dotted(added).removesuffix(f".{PLACE}")
        unit = self._source.units.get("timestamp") or units.unit_in_name("minutes", name)
        if not unit and are_mostly(DATE, self._leaves.get(base, [])):
            raise InputError("a number after a date may be an hour, a minute or a second; set units.timestamp")
        return _Recipe(
            (base, added), partial(combining.at_offset, 60 * units.words("minutes").get(unit or "s", math.nan))
        )

    def _joined(self, column: str) -> _Recipe | None:
        """A time that is only a date takes the time of day beside it, and the other way round."""
        pattern, recipe = self._source.timestamp_format, self.recipes.get(column)
        if column not in ("timestamp", "ended_at") or (recipe and recipe.combine):
            return None
        own, leaves, combine = recipe and recipe.fields[0], self._leaves, combining.at_clock
        if own and pattern == "spreadsheet" and are_mostly(combining.DAY_NUMBER, leaves.get(own, [])):
            leaves, combine = leaves | {own: ["1899-12-30"]}, combining.at_clock_of_day_number
        if own and not any(are_mostly(half, leaves.get(own, [])) for half in (DATE, CLOCK)):
            return None
        found = dates_and_clocks(leaves, is_end=column == "ended_at")
        pairs = [pair for pair in found if (own in pair if own else column == "timestamp")]
        if len(pairs) == 1 and (found[pairs[0]] or own == pairs[0][1]):
            return _Recipe(pairs[0], combine)
        if not pairs or (pattern and "%M" not in pattern):
            return None
        raise InputError(
            f'its date and time of day may be in two columns; name them, as in columns.{column} = "date + time", '
            "or set timestamp_format to that of the date alone"
        )

    def _time_of_each(self, value: Keys) -> _Recipe | None:
        """Where only a record has a time, each sample is at its own key, time, offset or place from there."""
        time, leaves = self.recipes.get("timestamp"), self._leaves
        if EACH not in value or not leaves.get(value):
            return None
        if time and any(keys.count(EACH) + keys.count(PLACE) >= value.count(EACH) for keys in time.fields):
            return None
        way = _last_list(value)
        beside = [keys for keys in leaves if keys[:-1] == (*way, EACH) and keys != value]
        times = [keys for keys in beside if are_mostly(TIME, leaves[keys]) or are_mostly(CLOCK, leaves[keys])]
        offsets = [keys for keys in beside if _OFFSET_NAME.fullmatch(plain(keys[-1]))]
        candidates = [(*way, PLACE), (*way, EACH, "0"), *times * (len(times) == 1), *offsets]
        own = next((keys for keys in candidates if keys in leaves), None)
        if own and are_mostly(TIME, leaves[own]):
            return _Recipe((own,))
        if time is None:
            return None
        if own:
            return self._sum_of(time.fields[0], own)
        if (interval := (*way[:-1], "interval")) in leaves:
            return _Recipe((time.fields[0], (*way, PLACE), interval), partial(combining.at_offset, 1.0))
        raise InputError(
            "its samples have no time of their own; name their time, or their offset as in "
            'columns.timestamp = "start + samples.offset"'
        )

    def _with_unit(self, column: str) -> _Recipe | None:
        """A number whose unit is in the field beside it, or a duration that is written like 1:02:30 or PT30M."""
        known, recipe = units.words(column), self.recipes.get(column)
        if not known or not recipe or column in self._source.units:
            return None
        keys = recipe.fields[0]
        if units.factor(column, dotted(keys)) != 1:
            return None
        if column != "bpm" and any(units.spelled_minutes(value) is not None for value in self._leaves.get(keys, ())):
            return _Recipe((keys,), combining.from_spelled)
        names = {name + ending for name in (plain(keys[-1]), "") for ending in ("unit", "units")}
        for other, values in self._leaves.items():
            if other[:-1] == keys[:-1] and plain(other[-1]) in names and known.keys() & set(map(str.lower, values)):
                return _Recipe((keys, other), partial(combining.in_units, known))
        return None


def _last_list(keys: Keys) -> Keys:
    return keys[: len(keys) - keys[::-1].index(EACH) - 1]


def _first_items(recipe: _Recipe, lists: set[Keys]) -> _Recipe:
    """A list that does not hold the samples gives its first item."""
    fields = (
        keys if list_of(keys) in {None, *lists} else tuple("0" if key == EACH else key for key in keys)
        for keys in recipe.fields
    )
    return replace(recipe, fields=tuple(fields))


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
