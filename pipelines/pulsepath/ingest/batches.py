"""Moving a batch of one source's files into the landed tables. Batches are independent, so any engine can run them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

import pyarrow as pa

from pulsepath.engine.run import Run
from pulsepath.ingest.identity import ANONYMOUS_PREFIX, ROW_HASH
from pulsepath.ingest.mapping import ResolvedSource
from pulsepath.ingest.staging import Stage, StagedFile
from pulsepath.ingest.verdicts import DateOrder

_BATCH_BYTES = 1 << 30


@dataclass
class NumberedFile:
    """A file under the number that it will have in the ledger."""

    file_id: int
    as_of: datetime
    stated_on: date
    staged: StagedFile
    rows_erased: int = 0
    rejections_erased: int = 0


@dataclass
class Batch:
    resolved: ResolvedSource
    date_orders: set[DateOrder]
    """Those of the source's earlier files."""
    files: list[NumberedFile] = field(default_factory=list)


def batches(resolved: ResolvedSource, date_orders: set[DateOrder], files: Sequence[NumberedFile]) -> Iterator[Batch]:
    batch, size = Batch(resolved, date_orders), 0
    for file in files:
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = Batch(resolved, date_orders), 0
        batch.files.append(file)
        size += file.staged.file.size
    yield batch


def land_batch(run: Run, batch: Batch) -> list[NumberedFile]:
    """Writes the rows of the files that are whole, and returns what came of each."""
    with run.scratch() as folder:
        stage = Stage(run.db, folder, batch.resolved)
        stage.take([file.staged for file in batch.files], earlier_orders=batch.date_orders)
        if stage.rows and any(file.staged.parts for file in batch.files):
            _show_arrivals(run, batch, stage.rows)
            _write(run, batch)
    return batch.files


def _show_arrivals(run: Run, batch: Batch, rows: str) -> None:
    parts = [
        {"part_id": part_id, "file_id": file.file_id, "part": number, "file": part.file, "file_order": part.file_order}
        | {"as_of": file.as_of, "stated_on": file.stated_on, "source": batch.resolved.name}
        for file in batch.files
        for number, (part_id, part) in enumerate(file.staged.parts.items(), 1)
    ]
    run.db.register("parts", pa.Table.from_pylist(parts))
    run.db.execute("CREATE OR REPLACE TABLE staged_parts AS FROM parts")
    arrivals = run.render_file(
        "source_files/arrivals.sql",
        rows=rows,
        may_be_anonymous=len(batch.resolved.kind.landed_tables) > 1,
        has_aliases="alias" in batch.resolved.fields,
        any_erased=bool(run.erased),
        prefix=ANONYMOUS_PREFIX,
        row_hash=ROW_HASH,
    )
    run.db.execute(f"CREATE OR REPLACE VIEW arrivals AS {arrivals}")


def _write(run: Run, batch: Batch) -> None:
    if run.erased:
        by_id = {file.file_id: file for file in batch.files}
        erased = "SELECT file_id, count(*), count(reason) FROM arrivals WHERE of_erased GROUP BY ALL"
        for file_id, n_rows, n_rejections in run.db.execute(erased).fetchall():
            by_id[file_id].rows_erased, by_id[file_id].rejections_erased = n_rows, n_rejections
    parts = [part for file in batch.files for part in file.staged.parts.values()]
    kept = "FROM arrivals WHERE NOT of_erased"
    if any(part.rejected for part in parts):
        run.write("rejected_rows", f"{kept} AND reason IS NOT NULL ORDER BY file_id, part, line")
    named, *anonymous = batch.resolved.kind.landed_tables
    run.write(named, f"{kept} AND reason IS NULL AND NOT is_anonymous")
    if anonymous and any("device_id" in part.filled for part in parts):
        run.write(anonymous[0], f"{kept} AND reason IS NULL AND is_anonymous")
