"""The DuckDB connection that all building and checking is done in."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import duckdb

from pulsepath.config import Config
from pulsepath.errors import PulsepathError
from pulsepath.lake.manifest import token
from pulsepath.lake.store import Store
from pulsepath.lake.views import open_duckdb

_DUCKDB_SHARE = 0.6  # the rest is for Python, its libraries and the models
_one_call_at_a_time = threading.Lock()
_outermost: ContextVar[duckdb.DuckDBPyConnection | None] = ContextVar("outermost", default=None)


@contextmanager
def working_connection(config: Config, store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    """An empty database. One opened inside another shares its threads and memory limit, and starts at once."""
    if outer := _outermost.get():
        name = f"work_{token()}"
        try:
            with _cursor(outer) as db:
                db.execute(f"ATTACH ':memory:' AS {name}; USE {name}; SET enable_progress_bar = false")
                db.execute("SET streaming_buffer_size = '64MB'")  # so that a query runs on while its rows are encoded
                yield db
        finally:
            with _cursor(outer) as db:
                db.execute(f"DETACH DATABASE IF EXISTS {name}")
        return
    limit = f"{int(config.memory_limit * _DUCKDB_SHARE)}B"
    # Spills go to the store's scratch folder, which is as private as the lake.
    with store.scratch() as scratch, open_duckdb(memory_limit=limit, temp_directory=str(scratch)) as db:
        store.attach(db)
        # Touching fresh memory costs about as much as the work done in it. The system caches local files anyway.
        db.execute("SET enable_external_file_cache = false; SET allocator_bulk_deallocation_flush_threshold = '512MB'")
        if config.threads:
            db.execute(f"SET threads = {config.threads}")
        opened = _outermost.set(db)
        try:
            yield db
        finally:
            _outermost.reset(opened)


@contextmanager
def explained(task: str) -> Iterator[None]:
    """Turns DuckDB's errors into one line that quotes no data."""
    try:
        yield
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        if isinstance(error, duckdb.DataError | duckdb.InvalidInputException):
            reason = re.sub(r"(['\"]).*\1", "(a value)", reason)  # it may be someone's id or reading
        failure = OSError if isinstance(error, duckdb.IOException) else PulsepathError
        raise failure(f"could not {task}: {reason}") from error


def _cursor(db: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    with _one_call_at_a_time:
        return db.cursor()
