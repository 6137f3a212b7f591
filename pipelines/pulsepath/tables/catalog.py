"""Every declared table, the product's and the project's own, in the order of work."""

import graphlib
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from operator import attrgetter
from pathlib import Path

from pydantic_core import to_json

from pulsepath.config import Config
from pulsepath.config.strict import read_toml, suggestion, validate
from pulsepath.errors import ConfigError
from pulsepath.steps import BUILD_STEPS, prerequisites
from pulsepath.tables.declaration import Column, Declaration
from pulsepath.tables.templates import SQL_FOLDER, render


class Table(Declaration):
    """A declaration with its SQL, and with the columns that the config adds."""

    name: str
    query: str
    since_query: str
    of_project: bool

    @property
    def dated_by(self) -> str | None:
        return self.day_column if self.day_column in self.columns else None


@dataclass(frozen=True)
class Unit:
    """The tables that are built together: one query's, or all of one builder's."""

    tables: tuple[Table, ...]
    upstream: tuple[str, ...]
    """Every table that the unit reads, with the tables under any view."""
    fingerprint: str
    """Changes with any SQL or setting that shapes the unit's rows, here or upstream."""

    @property
    def names(self) -> list[str]:
        return [table.name for table in self.tables]

    @property
    def step(self) -> str:
        return self.tables[0].step

    @property
    def builder(self) -> str:
        return self.tables[0].builder

    @property
    def reads_sources(self) -> bool:
        return bool(self.builder) and not self.upstream and self.step == "ingest"


@dataclass(frozen=True)
class Catalog:
    tables: dict[str, Table]
    units: list[Unit]

    def unit_of(self, table: str) -> Unit:
        return next(unit for unit in self.units if table in unit.names)


def load_catalog(config: Config) -> Catalog:
    tables: dict[str, Table] = {}
    for path in [*sorted(SQL_FOLDER.glob("*/table.toml")), *sorted((config.root / config.tables).glob("*/table.toml"))]:
        if path.parent.name in tables:
            raise ConfigError(f"{path}: pulsepath already has a table called '{path.parent.name}'")
        tables[path.parent.name] = _load_table(path, config)
    for table in tables.values():
        _check_references(table, tables)

    units: dict[str, Unit] = {}
    for group in _groups_in_order(tables):
        names = [table.name for table in group]
        upstream = sorted({name for table in group for name in _through_views(table, tables)} - set(names))
        shape = [[_shape(table, config) for table in group], [units[name].fingerprint for name in upstream]]
        unit = Unit(tuple(group), tuple(upstream), hashlib.sha256(to_json(shape)).hexdigest()[:16])
        units |= dict.fromkeys(names, unit)
    return Catalog({name: tables[name] for name in units}, list({id(unit): unit for unit in units.values()}.values()))


def _load_table(path: Path, config: Config) -> Table:
    declared = validate(Declaration, read_toml(path), path)
    if not re.fullmatch(r"[a-z][a-z0-9_]*", path.parent.name):
        raise ConfigError(f"{path.parent}: a table's name takes only lower-case letters, digits and underscores")
    query, since_query = (
        file.read_text(encoding="utf-8-sig") if file.exists() else ""
        for file in (path.with_name("query.sql"), path.with_name("since.sql"))
    )
    if bool(query) == bool(declared.builder):
        raise ConfigError(f"{path.parent}: a table needs either a query.sql or a 'builder'")
    if declared.step not in BUILD_STEPS:
        raise ConfigError(f"{path}: unknown step '{declared.step}'{suggestion(declared.step, BUILD_STEPS)}")
    columns = dict(pair for name, column in declared.columns.items() for pair in _expand(name, column, config))
    return Table(
        **{**dict(declared), "columns": columns},
        name=path.parent.name,
        query=query,
        since_query=since_query,
        of_project=path.parents[1] != SQL_FOLDER,
    )


def _expand(name: str, column: Column, config: Config) -> Iterator[tuple[str, Column]]:
    if not column.for_each:
        yield name, column
        return
    items = attrgetter(column.for_each)(config)
    for item in items:
        values = {"item": item, "value": items[item] if isinstance(items, dict) else None}
        filled = {field: getattr(column, field).format_map(values) for field in ("type", "unit", "meaning")}
        yield name.format(item=item), column.model_copy(update=filled)


def _check_references(table: Table, tables: dict[str, Table]) -> None:
    for name in [*table.upstream, *table.previous]:
        if name not in tables:
            raise ConfigError(f"table {table.name}: reads unknown table '{name}'{suggestion(name, tables)}")
    for name in table.upstream:
        if tables[name].step not in (table.step, *prerequisites(table.step)):
            raise ConfigError(f"table {table.name}: step {table.step} does not come after '{name}' is built")


def _groups_in_order(tables: dict[str, Table]) -> list[list[Table]]:
    group_of = {name: table.builder or name for name, table in tables.items()}
    groups: dict[str, list[Table]] = {}
    for name, table in tables.items():
        groups.setdefault(group_of[name], []).append(table)
    needs = {
        key: sorted({group_of[name] for table in group for name in table.upstream} - {key})
        for key, group in groups.items()
    }
    try:
        return [groups[key] for key in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError as error:
        raise ConfigError(f"tables depend on each other in a circle: {' -> '.join(error.args[1])}") from None


def _through_views(table: Table, tables: dict[str, Table]) -> Iterator[str]:
    for name in table.upstream:
        yield name
        if tables[name].refresh == "view":
            yield from _through_views(tables[name], tables)


def _shape(table: Table, config: Config) -> list[object]:
    any_day = date(2000, 1, 1)
    try:
        query = render(table.query, config=config, day=any_day, since=any_day, shard=0, shards=1)
    except ConfigError as error:
        raise ConfigError(f"table {table.name}: {error}") from None
    settings = [attrgetter(key)(config) for key in table.settings]
    types = [(name, column.type) for name, column in table.columns.items()]
    return [table.name, table.revision, table.refresh, table.sharded, types, query, settings]
