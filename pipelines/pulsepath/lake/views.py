"""Tables as DuckDB views over their Parquet files."""

from collections.abc import Iterable, Mapping

import duckdb

from pulsepath.lake.manifest import DataFile, TableState
from pulsepath.lake.store import Store
from pulsepath.sqltext import identifier, literal


def open_duckdb(path: str = ":memory:", *, read_only: bool = False, **settings: str) -> duckdb.DuckDBPyConnection:
    """A connection that downloads nothing and ignores the host's time zone."""
    db = duckdb.connect(path, read_only=read_only, config={"autoinstall_known_extensions": False, **settings})
    db.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return db


def cast_columns(types: Mapping[str, str]) -> str:
    return ", ".join(f"CAST({identifier(name)} AS {kind}) AS {identifier(name)}" for name, kind in types.items())


def select_files(store: Store, types: Mapping[str, str], files: Iterable[DataFile]) -> str:
    if urls := [store.url(file.path) for file in _typical_first(list(files))]:
        return f"SELECT * FROM read_parquet({literal(urls)}, hive_partitioning = false)"
    return f"SELECT {_nothing(types)} WHERE false"


def select_table(store: Store, state: TableState, files: Iterable[DataFile] | None = None) -> str:
    if state.damaged:
        refusal = literal("a file of this table is damaged; run `pulsepath verify`")
        return f"SELECT {_nothing(state.types)} WHERE CAST(error({refusal}) AS BOOLEAN)"
    if state.view:
        return f"SELECT {cast_columns(state.types)} FROM (\n{state.view}\n)"
    return select_files(store, state.types, state.files if files is None else files)


def _typical_first(files: list[DataFile]) -> list[DataFile]:
    """DuckDB plans as if every file were the size of the first, so one stray row could make a vast table look tiny."""
    total = sum(file.rows for file in files)
    typical = min((file for file in files if file.rows * len(files) >= total), key=lambda file: file.rows, default=None)
    return sorted(files, key=lambda file: file is not typical)


def _nothing(types: Mapping[str, str]) -> str:
    return ", ".join(f"CAST(NULL AS {kind}) AS {identifier(name)}" for name, kind in types.items())
