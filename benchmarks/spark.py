"""A first build of 10M events in four shards, on one one-core Spark worker against two. It needs Java.

python -m benchmarks.spark
"""

import os
import sys
from pathlib import Path

import psutil

import pulsepath
from benchmarks.harness import CLICKS_CONFIG, EVE, ROUNDS, Cost, deliver, measure, project, report_ratio, synthetic_app
from tests.servers import spark_cluster

_COMPARED = ("events", "sessions", "user_daily", "engagement", "churn_alerts")


def first_build(app: Path, workers: list[str]) -> tuple[Cost, list[object]]:
    """Its cost, and a checksum of each compared table's columns that are not floats."""
    with project(app, "") as config, spark_cluster(config.parent, workers) as (url, variables, processes):
        for core, process in zip(sorted(os.sched_getaffinity(0)), processes, strict=False):
            for thread in psutil.Process(process.pid).threads():
                os.sched_setaffinity(thread.id, {core})
        config.write_text(f'engine = "spark"\nshards = 4\nthreads = 1\n[spark]\nmaster = "{url}"\n{CLICKS_CONFIG}')
        deliver(app, config, EVE)
        cost = measure([sys.executable, "-m", "pulsepath", "run", "--date", EVE, "--config", config], variables)
        with pulsepath.connect(config.parent / "lake") as db:
            tables = [db.table(name) for name in _COMPARED]
            return cost, [table.aggregate(f"sum(hash({_exact_columns(table)}))").fetchall() for table in tables]


def _exact_columns(table) -> str:
    return ", ".join(f'"{name}"' for name, kind in zip(table.columns, table.types, strict=True) if kind != "DOUBLE")


if __name__ == "__main__":
    rounds = []
    for _ in ROUNDS:
        (one, its_tables), (two, their_tables) = (first_build(synthetic_app(), names) for names in (["a"], ["a", "b"]))
        print(f"one worker {one.seconds:.1f} s, two {two.seconds:.1f} s; same tables: {its_tables == their_tables}")
        rounds.append((one, two))
    report_ratio("two workers", rounds, "times as fast")
