"""The same night through the command line, Python and Airflow, as a multiple of the command line's.

python -m benchmarks.interfaces [small] [large] [--no-preload]
"""

import json
import math
import socket
import sqlite3
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.harness import (
    CLICKS_CONFIG,
    EVE,
    LAST_DAY,
    ROUNDS,
    Cost,
    deliver,
    measure,
    measure_cli,
    measure_python,
    project,
    report_ratio,
    synthetic_app,
    undone,
)
from pulsepath.airflow.local import LOOPBACK, environment, running_airflow

_AIRFLOW = [sys.executable, "-m", "airflow"]
_DAGS = """
from pulsepath.airflow import dags, tasks
if {name!r} == "empty":
    tasks.run_step = tasks.ready = lambda *_: None
dags.add_dags({config!r}, {name!r}, at=None, evaluate_cron=None, upkeep_cron=None, default_args={{"retries": 0}})
"""
_RUNS = "SELECT state, (julianday(end_date) - julianday(start_date)) * 86400 FROM dag_run WHERE run_id = ?"


@contextmanager
def scheduler(config: Path, *, preload: bool) -> Iterator[Callable[[], Cost]]:
    """The Airflow of `make airflow`. Gives a function that runs a night, and takes off what empty tasks cost."""
    home = Path(tempfile.mkdtemp(dir=config.parent))
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    (home / "dags").mkdir()
    for name in ("real", "empty"):
        (home / "dags" / f"{name}.py").write_text(_DAGS.format(config=str(config), name=name))
    variables = environment(home, config, port) | {"AIRFLOW__CORE__DAGS_FOLDER": str(home / "dags")}
    if not preload:
        variables["AIRFLOW__SCHEDULER__MP_FORKSERVER_PRELOAD"] = "airflow.executors.local_executor"

    def seconds_of(name: str) -> float:
        run_id, day = uuid.uuid4().hex, json.dumps({"day": str(LAST_DAY)})
        measure([*_AIRFLOW, "dags", "trigger", f"{name}_nightly", "--run-id", run_id, "--conf", day], variables)
        while True:
            time.sleep(0.5)
            with closing(sqlite3.connect(home / "airflow.db", timeout=60)) as db:
                [(state, seconds)] = db.execute(_RUNS, [run_id])
            if state == "success":
                return seconds
            if state == "failed":
                raise RuntimeError("\n".join(log.read_text() for log in home.glob(f"logs/*/*{run_id}/*/*.log")))

    with running_airflow(home, variables):
        measure([*_AIRFLOW, "dags", "reserialize"], variables)
        seconds_of("empty")  # The workers start with the first run, and then stay.

        def night() -> Cost:
            real, empty = seconds_of("real"), seconds_of("empty")
            print(f"  {real:.1f} s, and {empty:.1f} s for empty tasks", flush=True)
            return Cost(real - empty, math.nan, math.nan, "")

        yield night


def compare(app: Path, settings: str, *, preload: bool) -> None:
    with project(app, settings) as config:
        deliver(app, config, EVE)
        measure_cli(config, "run", "--date", EVE)
        deliver(app, config, LAST_DAY)
        loaded = f"import datetime; from pulsepath import config, nightly; config = config.load_config({str(config)!r})"

        def rounds(night: Callable[[], Cost]) -> Iterator[Cost]:
            for _ in ROUNDS:
                with undone(config):
                    yield night()

        # These come first, since even an idle Airflow would slow them.
        base = list(rounds(lambda: measure_cli(config, "run", "--date", LAST_DAY)))
        costs = {"Python": list(rounds(lambda: measure_python(f"{loaded}; nightly.run(config, {LAST_DAY!r})")))}
        with scheduler(config, preload=preload) as night:
            costs["Airflow's scheduler, less empty tasks"] = list(rounds(night))
    for name, found in costs.items():
        report_ratio(name, list(zip(found, base, strict=True)), "times")


if __name__ == "__main__":
    for size in [size for size in sys.argv[1:] if size != "--no-preload"] or ["small", "large"]:
        print(size, flush=True)
        chosen = synthetic_app(3000, 365, None) if size == "small" else synthetic_app()
        compare(
            chosen, chosen.read_text() if size == "small" else CLICKS_CONFIG, preload="--no-preload" not in sys.argv
        )
