"""The DuckDB connection that all building and checking is done in."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from pulsepath.config import Config
from pulsepath.lake.store import Store
from pulsepath.lake.views import open_duckdb

_DUCKDB_SHARE = 0.6  # the rest is for Python, its libraries and the models


@contextmanager
def working_connection(config: Config, store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    """Spills go to the store's scratch folder, which is as private as the lake."""
    limit = f"{int(config.memory_limit * _DUCKDB_SHARE)}B"
    with store.scratch() as scratch, open_duckdb(memory_limit=limit, temp_directory=str(scratch)) as db:
        store.attach(db)
        if config.threads:
            db.execute(f"SET threads = {config.threads}")
        yield db
