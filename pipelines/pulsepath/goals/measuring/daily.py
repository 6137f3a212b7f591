"""Builds `activity_daily`."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from pulsepath.engine.run import Run
from pulsepath.goals.measuring.figures import FIGURES
from pulsepath.goals.measuring.intensity import workout_mets

ROWS_AT_ONCE = 1_000_000


def measure_days(run: Run) -> None:
    run.map_shards(_measure_shard)


def _measure_shard(run: Run) -> None:
    run.db.execute(f"CREATE TABLE timed_days AS {run.render_file('activity_daily/timed_days.sql')}")
    days = run.db.sql("SELECT user_number, max_heart_rate FROM timed_days ORDER BY day_number").to_arrow_table()
    figures = _timelines(run, days) if len(days) else np.empty((0, len(FIGURES)))
    columns = {name: pa.array(figures[:, n], mask=np.isnan(figures[:, n])) for n, name in enumerate(FIGURES)}
    run.db.register("timelines", pa.table({"day_number": np.arange(len(days)), **columns}))
    run.write("activity_daily", run.render_file("activity_daily/days.sql"))


def _timelines(run: Run, days: pa.Table) -> np.ndarray:
    from pulsepath.goals.measuring.timeline import Records, Timeline  # numba takes a while to import

    described = run.db.execute(run.render_file("activity_daily/workout_types.sql")).fetchall()
    run.db.register("workout_types", workout_mets(described, run.config.exercise))
    timeline = Timeline(days["user_number"].to_numpy(), days["max_heart_rate"].to_numpy(), run.config.exercise)
    batches = run.db.sql(run.render_file("activity_daily/records.sql")).to_arrow_reader(ROWS_AT_ONCE)
    for columns in _whole_days(batches):
        timeline.add(Records(*columns))
    return timeline.figures


def _whole_days(batches: Iterable[pa.RecordBatch]) -> Iterator[list[np.ndarray]]:
    """Each batch's columns, with the rows of its last day held over for the next."""
    held: list[np.ndarray] = []
    for batch in batches:
        new = [column.to_numpy() for column in batch.columns]
        columns = [np.concatenate(parts) for parts in zip(held or [column[:0] for column in new], new, strict=True)]
        last_day = np.searchsorted(columns[0], columns[0][-1])
        yield [column[:last_day] for column in columns]
        held = [column[last_day:] for column in columns]
    if held:
        yield held
