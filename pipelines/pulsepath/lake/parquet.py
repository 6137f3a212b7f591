"""A query's rows as local Parquet files. Arrow encodes them, in a quarter of the time that DuckDB takes."""

import re
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pulsepath.lake.manifest import TableState
from pulsepath.lake.views import cast_columns
from pulsepath.sqltext import identifier, literal

_BATCH_ROWS = 1 << 16
_GROUP_ROWS = 1 << 18
_WAITING_BYTES = 128 << 20
_SAME_IN_ARROW = re.compile(
    r"UUID|(VARCHAR|TEXT|BOOLEAN|DATE|TIMESTAMP|DOUBLE|FLOAT|INT|U?INTEGER|U?(TINY|SMALL|BIG)INT)(\[\])*", re.IGNORECASE
)


@dataclass
class LocalFile:
    path: Path
    writer: pq.ParquetWriter
    rows: int = 0
    days: list[date] = field(default_factory=list)
    """The first and last day of each batch."""
    waiting: list[pa.RecordBatch] = field(default_factory=list)
    waiting_rows: int = 0
    waiting_bytes: int = 0

    def add(self, batch: pa.RecordBatch, days: pa.Array) -> None:
        self.days += filter(None, pc.min_max(days).as_py().values())
        self.waiting.append(batch)
        self.rows += len(batch)
        self.waiting_rows += len(batch)
        self.waiting_bytes += batch.get_total_buffer_size()

    def take_waiting(self) -> pa.Table:
        table = pa.Table.from_batches(self.waiting)
        self.waiting, self.waiting_rows, self.waiting_bytes = [], 0, 0
        return table


def write_files(
    db: duckdb.DuckDBPyConnection, state: TableState, query: str, place: str, folder: Path
) -> dict[int, LocalFile]:
    """A file of the table's columns for each value of `place`, which is SQL for a whole number."""
    # A project's table may have any of DuckDB's types. Those that Arrow lacks go through it as text.
    as_text = [name for name, kind in state.types.items() if state.of_project and not _SAME_IN_ARROW.fullmatch(kind)]
    uuids = [name for name, kind in state.types.items() if kind.upper() == "UUID"]
    carried = state.types | dict.fromkeys(as_text, "VARCHAR") | dict.fromkeys(uuids, "BLOB")
    day = identifier(state.dated_by) if state.dated_by else "NULL"
    typed = f"SELECT {cast_columns(state.types)} FROM (\n{query}\n)"
    rows = f"SELECT {cast_columns(carried)}, CAST({day} AS DATE) AS _day, {place} AS _place FROM ({typed})"

    files: dict[int, LocalFile] = {}
    with ExitStack() as open_files, ThreadPoolExecutor(1) as encoder:
        encoding: Future[None] | None = None
        for batch in _batches_of(db, rows):
            for number, part in _by_place(batch):
                columns = _with_uuids(part.select(range(len(carried))), uuids)
                if number not in files:
                    path = folder / f"{number}.parquet"
                    files[number] = LocalFile(path, open_files.enter_context(_open_writer(path, columns.schema)))
                files[number].add(columns, part.column(len(carried)))
            while due := _due(files.values()):
                if encoding:
                    encoding.result()
                encoding = encoder.submit(due.writer.write_table, due.take_waiting())
        if encoding:
            encoding.result()
        for file in files.values():
            if file.waiting:
                file.writer.write_table(file.take_waiting())
    for file in files.values() if as_text else ():
        file.path = _retyped(db, file.path, state.types)
    return files


def _due(files: Collection[LocalFile]) -> LocalFile | None:
    """One that has enough rows for a group; or, if memory is short, the one that holds most."""
    if sum(file.waiting_bytes for file in files) > _WAITING_BYTES:
        return max(files, key=lambda file: file.waiting_bytes)
    return next((file for file in files if file.waiting_rows >= _GROUP_ROWS), None)


def _batches_of(db: duckdb.DuckDBPyConnection, query: str) -> Iterator[pa.RecordBatch]:
    """Arrow's stream keeps only the text of DuckDB's errors. Their kind says whether that may quote someone's data."""
    try:
        yield from filter(len, db.sql(query).to_arrow_reader(_BATCH_ROWS))
    except OSError as error:
        kind = "".join(word[0].upper() + word[1:] for word in str(error).partition(" Error: ")[0].split())
        raise getattr(duckdb, f"{kind}Exception", duckdb.DataError)(str(error)) from None


def _open_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    leaves = dict(leaf for column in schema for leaf in _leaves(column.name, column.type))
    counted = [name for name, kind in leaves.items() if kind in (pa.int64(), pa.uint64(), pa.timestamp("us"))]
    return pq.ParquetWriter(
        path,
        schema,
        compression="zstd",
        use_dictionary=[name for name, kind in leaves.items() if name not in counted and kind != pa.float32()],
        column_encoding=dict.fromkeys(counted, "DELTA_BINARY_PACKED"),
        # Arrow leaves NaN out of a column's range, and DuckDB would then pass over it.
        write_statistics=[name for name, kind in leaves.items() if not pa.types.is_floating(kind)],
        store_schema=False,
    )


def _by_place(batch: pa.RecordBatch) -> Iterator[tuple[int, pa.RecordBatch]]:
    places = np.from_dlpack(batch.column(batch.num_columns - 1))
    if places.min() == places.max():
        yield int(places[0]), batch
        return
    order = np.argsort(places, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(places[order])) + 1):
        # A slice copies nothing, but keeps the whole batch in memory.
        is_long_run = rows[-1] - rows[0] < len(rows) and len(rows) > len(batch) // 4
        yield int(places[rows[0]]), batch.slice(rows[0], len(rows)) if is_long_run else batch.take(rows)


def _with_uuids(batch: pa.RecordBatch, names: list[str]) -> pa.RecordBatch:
    for name in names:
        uuids = pa.ExtensionArray.from_storage(pa.uuid(), batch[name].cast(pa.binary(16)))
        batch = batch.set_column(batch.schema.get_field_index(name), name, uuids)
    return batch


def _leaves(path: str, kind: pa.DataType) -> Iterator[tuple[str, pa.DataType]]:
    """Each column that Parquet stores for a value, by the name that Parquet gives it."""
    if pa.types.is_map(kind):
        yield from _leaves(f"{path}.key_value", kind.field(0).type)
    elif pa.types.is_list(kind):
        yield from _leaves(f"{path}.list.element", kind.value_type)
    elif pa.types.is_struct(kind):
        yield from (leaf for member in kind for leaf in _leaves(f"{path}.{member.name}", member.type))
    else:
        yield path, kind


def _retyped(db: duckdb.DuckDBPyConnection, path: Path, types: Mapping[str, str]) -> Path:
    typed = path.with_suffix(".typed")
    rows = f"SELECT {cast_columns(types)} FROM read_parquet({literal(str(path))}, hive_partitioning = false)"
    db.execute(f"COPY ({rows}) TO {literal(str(typed))} (FORMAT parquet, COMPRESSION zstd)")
    return typed
