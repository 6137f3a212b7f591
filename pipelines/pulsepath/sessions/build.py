"""The `sessions` table.

DuckDB turns the events into integers, and numpy sorts them once and cuts that order into sessions. The same in SQL
needs two windows and an ordered aggregate, and takes several times as long.
"""

import numpy as np
import pyarrow as pa

from pulsepath.engine.run import Run
from pulsepath.ordering import order_by

_MICROSECONDS = 1_000_000


def build(run: Run) -> None:
    run.map_shards(_build_shard)


def _build_shard(run: Run) -> None:
    run.db.execute(run.render_file("sessions/numbering.sql"))
    streams = run.db.sql("FROM streams ORDER BY stream").to_arrow_table()
    if not streams.num_rows:
        return
    names = run.db.sql("SELECT folded FROM screen_names ORDER BY code").to_arrow_table()["folded"].combine_chunks()
    stream, time, day, screen = _events_in_order(run)
    if not len(time):
        return

    timed_out = np.diff(time) > round(run.config.sessions.gap_minutes * 60 * _MICROSECONDS)
    timed_out &= streams["source_session_id"].is_null().to_numpy()[stream[1:]]
    bounds = np.flatnonzero(np.r_[True, timed_out | (stream[1:] != stream[:-1]), True])
    first, last = bounds[:-1], bounds[1:] - 1
    screens, screen_seconds = _screen_lists(bounds, time, screen, names)
    columns = {
        "user_id": streams["user_id"].take(stream[first]),
        "source_session_id": streams["source_session_id"].take(stream[first]),
        "day": pa.array(np.minimum.reduceat(day, first), pa.date32()),
        "last_day": pa.array(np.maximum.reduceat(day, first), pa.date32()),
        "started_at": pa.array(time[first], pa.timestamp("us")),
        "ended_at": pa.array(time[last], pa.timestamp("us")),
        "n_events": np.diff(bounds),
        "screens": screens,
        "screen_seconds": screen_seconds,
    }
    run.db.register("cut_sessions", pa.table(columns))
    run.write("sessions", run.render_file("sessions/with_ids.sql"))


def _events_in_order(run: Run) -> list[np.ndarray]:
    events = run.db.execute(run.render_file("sessions/numbered_events.sql")).fetchnumpy()
    order = order_by(events["stream"], events["time"], events.pop("tiebreak"))
    return [events.pop(name)[order] for name in ("stream", "time", "day", "screen")]


def _screen_lists(
    bounds: np.ndarray, time: np.ndarray, screen: np.ndarray, names: pa.Array
) -> tuple[pa.ListArray, pa.ListArray]:
    """Each session's screens, and the seconds from each to the next."""
    shown = np.flatnonzero(screen >= 0)
    offsets = np.searchsorted(shown, bounds).astype(np.int32)
    seconds = np.zeros(len(shown), np.float32)
    seconds[:-1] = np.diff(time[shown]) / _MICROSECONDS
    is_last = np.zeros(len(shown), bool)
    is_last[offsets[offsets > 0] - 1] = True
    return (
        pa.ListArray.from_arrays(offsets, pa.DictionaryArray.from_arrays(screen[shown], names)),
        pa.ListArray.from_arrays(offsets, pa.array(seconds, mask=is_last)),
    )
