"""One table, read from its folder: the declaration, the SQL, and all that follows from them and the config."""

import re
from collections.abc import Collection, Iterator
from datetime import date
from functools import cache
from operator import attrgetter
from pathlib import Path

from pulsepath.config import Config
from pulsepath.config.strict import read_toml, suggestion, validate
from pulsepath.errors import ConfigError
from pulsepath.sqltext import literal
from pulsepath.steps import BUILD_STEPS
from pulsepath.tables.declaration import Column, Declaration
from pulsepath.tables.inputs import Inputs, inputs_of
from pulsepath.tables.templates import SQL_FOLDER, render

_ANY_DAY = date(2000, 1, 1)
_PROVIDED = re.compile(r"run_days|(duckdb|pg|sqlite)_\w+")


class Table(Declaration):
    name: str
    folder: Path
    query: str
    since_query: str
    statements: list[str]
    """The query and `since.sql`, as rendered for an arbitrary day."""
    files: list[str]
    """The paths and patterns that the query reads, as it spells them."""

    @property
    def of_project(self) -> bool:
        return not self.folder.is_relative_to(SQL_FOLDER)

    @property
    def dated_by(self) -> str | None:
        return self.day_column if self.day_column in self.columns else None

    @property
    def hides_excluded(self) -> bool:
        """A view has no files to withhold, and the internal tables under it keep everyone."""
        return self.refresh == "view" and not self.internal and "user_id" in self.columns

    def with_full_paths(self, sql: str, config: Config) -> str:
        """Paths are relative to the config, wherever the run was started."""
        for path in self.files:
            if "://" not in path:
                sql = sql.replace(literal(path), literal(str(config.root / Path(path).expanduser())))
        return sql


def load_table(folder: Path, config: Config, known: Collection[str]) -> Table:
    path = folder / "table.toml"
    if not re.fullmatch(r"[a-z][a-z0-9_]*", folder.name):
        raise ConfigError(f"{folder}: a table's name takes only lower-case letters, digits and underscores")
    declared = (
        _our_declaration(path) if folder.is_relative_to(SQL_FOLDER) else validate(Declaration, read_toml(path), path)
    )
    query, since_query = (
        file.read_text(encoding="utf-8-sig") if file.exists() else ""
        for file in (folder / "query.sql", folder / "since.sql")
    )
    if bool(query) == bool(declared.builder):
        raise ConfigError(f"{folder}: a table needs either a query.sql or a 'builder'")
    if declared.step not in BUILD_STEPS:
        raise ConfigError(f"{path}: unknown step '{declared.step}'{suggestion(declared.step, BUILD_STEPS)}")

    try:
        statements = [_rendered(template, config) for template in (query, since_query) if template]
        checks = [_rendered(check.query, config) for check in declared.checks if check.query]
        read = sum(map(inputs_of, [*statements, *checks]), Inputs())
    except ConfigError as error:
        raise ConfigError(f"table {folder.name}: {error}") from None
    tables = {name for name in read.tables if not _PROVIDED.fullmatch(name)} | (read.mentioned & set(known))
    tables |= {name for name, key in declared.upstream_if.items() if attrgetter(key)(config)}
    derived = {
        "columns": dict(pair for name, column in declared.columns.items() for pair in _expand(name, column, config)),
        "upstream": sorted({*declared.upstream, *tables} - {folder.name}),
        "previous": sorted({*declared.previous, *read.published} - {folder.name}),
        # A view is read long after the run, when the file may be gone or hold someone who has been erased.
        "refresh": "snapshot" if read.files and declared.refresh == "view" else declared.refresh,
    }
    sql = {"query": query, "since_query": since_query, "statements": statements, "files": sorted(read.files)}
    return Table.model_construct(None, **dict(declared) | derived | sql, name=folder.name, folder=folder)


@cache
def _our_declaration(path: Path) -> Declaration:
    step, *between, _, _ = path.relative_to(SQL_FOLDER).parts
    return validate(Declaration, read_toml(path) | {"step": step, "internal": between == ["internal"]}, path)


def _rendered(template: str, config: Config) -> str:
    days = dict.fromkeys(("day", "since", "first_new_day"), _ANY_DAY)
    return render(template, config=config, shard=0, shards=1, changed={}, **days)


def _expand(name: str, column: Column, config: Config) -> Iterator[tuple[str, Column]]:
    if not column.for_each:
        yield name, column
        return
    items = attrgetter(column.for_each)(config)
    for item in items:
        values = {"item": item, "value": items[item] if isinstance(items, dict) else None}
        filled = {field: getattr(column, field).format_map(values) for field in ("type", "unit", "meaning")}
        yield name.format(item=item), column.model_copy(update=filled)
