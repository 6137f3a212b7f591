"""One version of the lake, as the outputs read it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import duckdb

from pulsepath.config import Config
from pulsepath.engine.log import LOG_TABLES
from pulsepath.engine.staging import digest
from pulsepath.lake.manifest import Manifest
from pulsepath.lake.reader import open_published
from pulsepath.lake.store import Store
from pulsepath.tables.catalog import Catalog, load_catalog

Row = dict[str, Any]


@dataclass
class Published:
    config: Config
    store: Store
    manifest: Manifest
    loaded_catalog: Catalog | None = None

    @cached_property
    def db(self) -> duckdb.DuckDBPyConnection:
        return open_published(self.store, self.manifest)

    @cached_property
    def catalog(self) -> Catalog:
        return self.loaded_catalog or load_catalog(self.config)

    @cached_property
    def contents(self) -> str:
        """Changes with any table's rows, but not with upkeep or a failed run."""
        tables = self.manifest.tables
        return digest([(name, tables[name].last_change) for name in sorted(tables) if name not in LOG_TABLES])

    def has(self, table: str) -> bool:
        return table in self.manifest.tables

    def stamp(self, table: str) -> str:
        """Stays the same for as long as the table's files do, or those under a view."""
        state = self.manifest.tables[table]
        under = [self.stamp(name) for name in state.seen if self.has(name)] if state.view else []
        return digest(state.types, state.view, sorted(file.path for file in state.files), under)

    def rows(self, query: str) -> list[Row]:
        result = self.db.execute(query)
        columns = [column for column, *_ in result.description]
        return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]

    def place(self, name: str) -> str:
        return f"{self.store.location}/{name}"


@contextmanager
def reading(config: Config, store: Store, manifest: Manifest, catalog: Catalog | None = None) -> Iterator[Published]:
    lake = Published(config, store, manifest, catalog)
    try:
        yield lake
    finally:
        if "db" in vars(lake):
            lake.db.close()
