"""Builds `activity_daily`."""

from typing import Any

import numpy as np
import pyarrow as pa

from pulsepath.checks import importing_alone
from pulsepath.engine.run import Run
from pulsepath.goals.measuring.figures import FIGURES
from pulsepath.goals.measuring.intensity import workout_mets
from pulsepath.lake.manifest import DataFile
from pulsepath.ordering import order_by, ranks

ROWS_AT_ONCE = 8_000_000
_TIMED = ("heart_rate", "step_counts", "recorded_workouts")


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
    with importing_alone():
        from pulsepath.goals.measuring.timeline import Records, Timeline  # numba takes a while to import

    described = run.db.execute(run.render_file("activity_daily/workout_types.sql")).fetchall()
    run.db.register("workout_types", workout_mets(described, run.config.exercise))
    timeline = Timeline(days["user_number"].to_numpy(), days["max_heart_rate"].to_numpy(), run.config.exercise)
    n_rows = sum(file.rows for table in _TIMED for file in run.files(table) if _is_due(run, file))
    days_at_once = max(1, len(days) * ROWS_AT_ONCE // max(n_rows, 1))
    for first in range(0, len(days), days_at_once):
        query = run.render_file("activity_daily/records.sql", first=first, last=first + days_at_once - 1)
        timeline.add(Records(*_in_order(run.db.execute(query).fetchnumpy())))
    return timeline.figures


def _is_due(run: Run, file: DataFile) -> bool:
    return file.last_day is not None and file.last_day >= run.since


def _in_order(records: dict[str, Any]) -> list[np.ndarray]:
    devices = ranks(records["device"])
    day_and_kind = records["day_number"].astype(np.int64) << 2 | records["kind"]
    order = order_by(ranks(day_and_kind << 32 | devices), records["start"])
    return [records.pop(name)[order] for name in list(records)]
