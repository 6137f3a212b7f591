"""Builds `factor_reports`."""

import pyarrow as pa

from pulsepath.engine.run import Run
from pulsepath.goals.reports.reading import Reader
from pulsepath.sqltext import literal

_READINGS = pa.schema({"factor": pa.string(), "kind": pa.string(), "understood": pa.bool_()})


def read_reports(run: Run) -> None:
    run.map_shards(_read_shard)


def _read_shard(run: Run) -> None:
    new = f"(FROM external_factors WHERE day >= {literal(run.since)})"
    if texts := run.db.execute(f"SELECT DISTINCT factor FROM {new}").fetchall():
        reader = Reader(run.config.goals)
        readings = [{"factor": text, **reader.read(text)._asdict()} for (text,) in texts]
        run.db.register("readings", pa.Table.from_pylist(readings, _READINGS))
        run.write("factor_reports", f"FROM {new} JOIN readings USING (factor)")
