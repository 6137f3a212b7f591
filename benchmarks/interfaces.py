"""The same night through the command line, Python and Airflow, as a multiple of the command line's.

python -m benchmarks.interfaces [small] [large]
"""

import sys
from dataclasses import replace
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
from pulsepath.airflow.local import environment
from pulsepath.steps import STEPS

_AIRFLOW = [sys.executable, "-m", "airflow"]
_EMPTY_TASKS = """
from pulsepath.airflow import dags, tasks
tasks.run_step = tasks.ready = lambda *_: None
dags.add_dags({config!r}, "empty")
"""


def compare(app: Path, settings: str) -> None:
    with project(app, settings) as config:
        deliver(app, config, EVE)
        measure_cli(config, "run", "--date", EVE)
        deliver(app, config, LAST_DAY)
        variables = environment(config.parent / "airflow", config, port=8080)
        measure([*_AIRFLOW, "db", "migrate"], variables)
        (empty := config.parent / "empty").mkdir()
        (empty / "empty.py").write_text(_EMPTY_TASKS.format(config=str(config)))
        loaded = f"import datetime; from pulsepath import config, nightly; config = config.load_config({str(config)!r})"

        def in_airflow() -> Cost:
            whole = measure([*_AIRFLOW, "dags", "test", "pulsepath_nightly", LAST_DAY], variables)
            elsewhere = variables | {"AIRFLOW__CORE__DAGS_FOLDER": str(empty)}
            own = measure([*_AIRFLOW, "dags", "test", "empty_nightly", LAST_DAY], elsewhere)
            return replace(whole, seconds=whole.seconds - own.seconds, cpu_seconds=whole.cpu_seconds - own.cpu_seconds)

        def in_processes() -> Cost:
            """As a scheduler runs the tasks, though one after another."""
            task = loaded + "; nightly.run_step(config, {!r}, nightly.Request({!r}), 'benchmark')"
            costs = [measure_python(task.format(step.name, LAST_DAY)) for step in STEPS]
            seconds, cpu_seconds = sum(cost.seconds for cost in costs), sum(cost.cpu_seconds for cost in costs)
            return Cost(seconds, cpu_seconds, max(cost.peak_mb for cost in costs), "")

        ways = {
            "the command line": lambda: measure_cli(config, "run", "--date", LAST_DAY),
            "Python": lambda: measure_python(f"{loaded}; nightly.run(config, {LAST_DAY!r})"),
            "airflow dags test, less empty tasks": in_airflow,
            "a process for each task": in_processes,
        }
        costs: dict[str, list[Cost]] = {name: [] for name in ways}
        for _ in ROUNDS:
            for name, night in ways.items():
                with undone(config):
                    costs[name].append(night())
    base = costs.pop("the command line")
    for name, found in costs.items():
        report_ratio(name, list(zip(found, base, strict=True)), "times")


if __name__ == "__main__":
    for size in sys.argv[1:] or ["small", "large"]:
        print(size, flush=True)
        chosen = synthetic_app(3000, 365, None) if size == "small" else synthetic_app()
        compare(chosen, chosen.read_text() if size == "small" else CLICKS_CONFIG)
