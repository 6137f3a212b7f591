"""Every declared table, the product's and the project's own, in the order of work."""

import graphlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pulsepath.config import Config
from pulsepath.config.strict import suggestion
from pulsepath.errors import ConfigError
from pulsepath.steps import BY_NAME, prerequisites
from pulsepath.tables.fingerprint import fingerprint
from pulsepath.tables.logic import logic_of
from pulsepath.tables.table import Table, load_table
from pulsepath.tables.templates import SQL_FOLDER

__all__ = ["Catalog", "Table", "Unit", "load_catalog"]


@dataclass(frozen=True)
class Unit:
    """The tables that are built together: one query's, or all of one builder's."""

    tables: tuple[Table, ...]
    upstream: tuple[str, ...]
    """Every table that the unit reads, with the tables under any view."""
    waits_for: tuple[str, ...]
    """Those, and any other that must be written before it."""
    fingerprint: str
    """Changes with any code, SQL, file or setting that shapes the unit's rows, here or upstream."""
    templates: frozenset[str]
    """The SQL files that a builder may use, since the fingerprint covers them."""
    reads_sources: bool

    @property
    def names(self) -> list[str]:
        return [table.name for table in self.tables]

    @property
    def step(self) -> str:
        return self.tables[0].step

    @property
    def builder(self) -> str:
        return self.tables[0].builder


@dataclass(frozen=True)
class Catalog:
    tables: dict[str, Table]
    units: list[Unit]

    @cached_property
    def our_column_names(self) -> set[str]:
        return {name for table in self.tables.values() if not table.of_project for name in table.columns}

    @property
    def landing(self) -> Unit:
        return next(unit for unit in self.units if unit.reads_sources)

    def unit_of(self, table: str) -> Unit:
        return next(unit for unit in self.units if table in unit.names)


def load_catalog(config: Config) -> Catalog:
    folders = _folders(config)
    with ThreadPoolExecutor(2) as pool:  # DuckDB parses one query while the next is rendered
        tables = {t.name: t for t in pool.map(lambda folder: load_table(folder, config, folders), folders.values())}
    exclusions = [name for name, table in tables.items() if table.lists_excluded]
    for name, table in tables.items():
        _check_references(table, tables)
        if table.hides_excluded:
            tables[name] = table.model_copy(update={"upstream": sorted({*table.upstream, *exclusions})})

    units: dict[str, Unit] = {}
    for group in _groups_in_order(tables, exclusions):
        names, builder = [table.name for table in group], group[0].builder
        upstream = sorted({name for table in group for name in _through_views(table, tables)} - set(names))
        own_files = [f"{table.name}/{file.name}" for table in group for file in table.folder.glob("*.sql")]
        logic = logic_of(builder, own_files) if builder else None
        reads_sources = bool(builder) and builder == BY_NAME[group[0].step].lands_with
        # Landed rows are a record of what was read. New code does not change them, so it rebuilds nothing.
        stamp = fingerprint(group, None if reads_sources else logic, [units[n].fingerprint for n in upstream], config)
        waits_for = (*upstream, *(name for table in group for name in _written_before(table, exclusions)))
        templates = logic.templates if logic else frozenset()
        unit = Unit(tuple(group), tuple(upstream), waits_for, stamp, templates, reads_sources)
        units |= dict.fromkeys(names, unit)
    return Catalog({name: tables[name] for name in units}, list({id(unit): unit for unit in units.values()}.values()))


def _folders(config: Config) -> dict[str, Path]:
    folders: dict[str, Path] = {}
    ours = sorted(SQL_FOLDER.rglob("table.toml"), key=lambda path: path.parent.name)
    for path in [*ours, *sorted((config.root / config.tables).glob("*/table.toml"))]:
        if folders.setdefault(path.parent.name, path.parent) != path.parent:
            raise ConfigError(f"{path}: pulsepath already has a table called '{path.parent.name}'")
    return folders


def _check_references(table: Table, tables: dict[str, Table]) -> None:
    for name in [*table.upstream, *table.previous]:
        if name not in tables:
            raise ConfigError(f"table {table.name}: reads unknown table '{name}'{suggestion(name, tables)}")
    for name in table.upstream:
        if tables[name].step not in (table.step, *prerequisites(table.step)):
            raise ConfigError(f"table {table.name}: step {table.step} does not come after '{name}' is built")


def _written_before(table: Table, exclusions: list[str]) -> list[str]:
    """A public table is screened for excluded people as soon as it is written, so their list comes first."""
    is_screened = not table.internal and table.builder != (BY_NAME[table.step].lands_with or None)
    return [*table.upstream, *(exclusions if is_screened else ())]


def _groups_in_order(tables: dict[str, Table], exclusions: list[str]) -> list[list[Table]]:
    group_of = {name: table.builder or name for name, table in tables.items()}
    groups: dict[str, list[Table]] = {}
    for name, table in tables.items():
        groups.setdefault(group_of[name], []).append(table)
    needs = {
        key: sorted({group_of[name] for table in group for name in _written_before(table, exclusions)} - {key})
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
