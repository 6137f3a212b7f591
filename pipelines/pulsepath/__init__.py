"""Nightly navigation, engagement, churn and exercise-goal tables from a mobile-health app's raw logs."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import duckdb

__version__ = "0.2.0"


def connect(lake: str | PathLike[str]) -> duckdb.DuckDBPyConnection:
    """A read-only DuckDB connection to the tables as last published. Later nights do not change what it sees."""
    from pulsepath.lake.reader import open_published
    from pulsepath.lake.store import open_store

    return open_published(open_store(lake))
