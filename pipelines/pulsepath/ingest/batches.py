"""Moving a batch of one source's files into the landed tables. Batches are independent, so any engine can run them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import pyarrow as pa

from pulsepath.engine.connection import size_buffers
from pulsepath.engine.run import Run
from pulsepath.ingest.identity import ANONYMOUS_PREFIX
from pulsepath.ingest.mapping import ResolvedSource
from pulsepath.ingest.staging import Stage, StagedFile
from pulsepath.sqltext import literal

_BATCH_BYTES = 1 << 30


@dataclass
class NumberedFile:
    """A file under the number that it will have in the ledger."""

    file_id: int
    as_of: datetime
    intake: StagedFile
    rows_erased: int = 0
    rejections_erased: int = 0


@dataclass
class Batch:
    reading: ResolvedSource
    arrivals: list[NumberedFile] = field(default_factory=list)


def batches(reading: ResolvedSource, arrivals: Sequence[NumberedFile]) -> Iterator[Batch]:
    batch, size = Batch(reading), 0
    for arrival in arrivals:
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = Batch(reading), 0
        batch.arrivals.append(arrival)
        size += arrival.intake.file.size
    yield batch


def landed_tables(reading: ResolvedSource) -> dict[str, str]:
    """The kind's landed tables, each with the condition for its rows."""
    anonymous = {"landed_anonymous_events": "arrivals.user_id IS NULL"} if reading.source.kind == "events" else {}
    return {f"landed_{reading.source.kind}": "arrivals.user_id IS NOT NULL"} | anonymous


def land_batch(run: Run, batch: Batch) -> list[NumberedFile]:
    """Writes the rows of the files that are whole, and returns what came of each."""
    with run.scratch() as folder:
        stage = Stage(run.db, folder, batch.reading)
        stage.take([arrival.intake for arrival in batch.arrivals])
        if stage.rows and any(arrival.intake.parts for arrival in batch.arrivals):
            _show_arrivals(run, batch, stage.rows)
            _write(run, batch)
    return batch.arrivals


def _show_arrivals(run: Run, batch: Batch, rows: str) -> None:
    reading = batch.reading
    parts = [
        {"part_id": part_id, "file_id": arrival.file_id, "part": part, "file": tally.file, "as_of": arrival.as_of}
        for arrival in batch.arrivals
        for part, (part_id, tally) in enumerate(arrival.intake.parts.items(), 1)
    ]
    run.db.register("parts", pa.Table.from_pylist(parts))
    anonymous = f"{literal(ANONYMOUS_PREFIX)} || device_id" if reading.source.kind == "events" else "NULL"
    run.db.execute(f"""
        CREATE OR REPLACE VIEW arrivals AS
        SELECT *, {literal(reading.name)} AS source, coalesce(user_id, {anonymous}) AS person
        FROM {rows} JOIN parts USING (part_id)""")


def _write(run: Run, batch: Batch) -> None:
    if run.erased:
        by_id = {arrival.file_id: arrival for arrival in batch.arrivals}
        erased = "SELECT file_id, count(*), count(reason) FROM arrivals WHERE is_erased(person) GROUP BY ALL"
        for file_id, n_rows, n_rejections in run.db.execute(erased).fetchall():
            by_id[file_id].rows_erased, by_id[file_id].rejections_erased = n_rows, n_rejections
    kept = "SELECT * REPLACE (person AS user_id) FROM arrivals WHERE NOT is_erased(person)"
    tallies = [tally for arrival in batch.arrivals for tally in arrival.intake.parts.values()]
    size_buffers(run.db, sum(tally.rows for tally in tallies))
    if any(tally.rejected for tally in tallies):
        run.write("rejected_rows", f"{kept} AND reason IS NOT NULL ORDER BY file_id, part, line")
    for table, condition in landed_tables(batch.reading).items():
        run.write(table, f"{kept} AND reason IS NULL AND {condition}")
