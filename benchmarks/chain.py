"""The whole chain, on synthetic apps: every step and interface, in time, passes and peak memory.

python -m benchmarks.chain [small] [large] [full] [history] [shapes] [huge]
"""

import re
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import (
    CLICKS_CONFIG,
    EVE,
    LAST_DAY,
    Cost,
    deliver,
    measure,
    measure_cli,
    measure_python,
    one_pass,
    one_pass_of,
    project,
    query,
    synthetic_app,
)
from benchmarks.shapes import SHAPES
from pulsepath.airflow.local import environment


def report(name: str, cost: Cost, unit: Cost | None = None, config: Path | None = None) -> None:
    print(f"  {name:<18}{cost}" + (f": {cost.seconds / unit.seconds:.1f} passes" if unit else ""), flush=True)
    if config:
        latest = "FROM runs WHERE version = (SELECT max(version) FROM runs) ORDER BY started_at"
        steps = query(config, f"SELECT step, seconds, check_seconds {latest}")
        checks = sum(step["check_seconds"] for step in steps)
        times = ", ".join(f"{step['step']} {step['seconds']:.1f}" for step in steps)
        print(f"  {'':<18}{times}; checks {checks:.1f} s, {checks / cost.seconds:.0%}", flush=True)


def nights(app: Path, config: Path) -> tuple[Cost, Cost]:
    """A first build and the night after it, which has new and late files and is a Sunday."""
    unit = one_pass_of(app)
    report("one pass", unit)
    costs = []
    for name, day in (("first build", EVE), ("the next night", LAST_DAY)):
        deliver(app, config, day)
        costs.append(measure_cli(config, "run", "--date", day))
        report(name, costs[-1], unit, config)
    [size] = query(config, f"SELECT count(*) AS events, count_if(day = '{LAST_DAY}') AS last FROM events")
    print(f"  {size['events']:,} events, {size['last']:,} on the last day")
    return costs[0], costs[1]


def quick_commands(config: Path) -> None:
    report("nothing new", measure_cli(config, "run", "--date", LAST_DAY))
    report("--help", measure_cli(config, "--help"))
    report("a small query", measure_cli(config, "query", "FROM churn_alerts ORDER BY rank LIMIT 5"))
    page = (config.parent / "lake/exports/report.html").read_bytes()
    words = set(re.findall(r"\w+", page.decode()))
    ids = words & {row["user_id"] for row in query(config, "SELECT DISTINCT user_id FROM events")}
    print(f"  the report is {len(page) / 1e6:.1f} MB, and holds {len(ids)} user ids")


def interfaces(app: Path, settings: str) -> None:
    """The same two nights as `nights`, from Python and as Airflow tasks."""
    for interface in ("Python", "Airflow"):
        with project(app, settings) as config:
            variables = environment(config.parent / "airflow", config, port=8080)
            airflow = [sys.executable, "-m", "airflow"]
            if interface == "Airflow":
                measure([*airflow, "db", "migrate"], variables)
            for name, day in (("first", EVE), ("next", LAST_DAY)):
                deliver(app, config, day)
                if interface == "Airflow":
                    cost = measure([*airflow, "dags", "test", "pulsepath_nightly", day], variables)
                else:
                    imports = "import datetime; from pulsepath import config, nightly"
                    cost = measure_python(f"{imports}; nightly.run(config.load_config({str(config)!r}), {day!r})")
                report(f"{interface}, {name}", cost)


def small() -> None:
    """The demo's app and config: 3,000 users, a year, every kind of source."""
    app = synthetic_app(3000, 365, None)
    with project(app, app.read_text()) as config:
        nights(app, config)
        quick_commands(config)
    interfaces(app, app.read_text())


def large() -> None:
    """58,000 users, 43 months, 10M events; clicks and users, with default settings."""
    app = synthetic_app()
    with project(app, CLICKS_CONFIG) as config:
        nights(app, config)
        quick_commands(config)
    interfaces(app, CLICKS_CONFIG)


def full() -> None:
    """The same app with the demo's config: exercise data, six metrics of its own and a funnel too."""
    app = synthetic_app()
    with project(app, app.read_text()) as config:
        nights(app, config)
        quick_commands(config)


def history() -> None:
    """A year and ten years of history, with about the same traffic on the last day."""
    costs = []
    for app in (synthetic_app(16_000, 365, 1_900_000), synthetic_app(160_000, 3650, 28_000_000)):
        with project(app, CLICKS_CONFIG) as config:
            costs.append(nights(app, config)[1])
    print(f"  the night takes {costs[1].seconds / costs[0].seconds:.2f} times as long")


def shapes() -> None:
    """First builds of awkward logs."""
    for name, write in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            config = write(Path(folder))
            print(name)
            unit = one_pass(Path(folder, "raw", "*.csv"))
            report("one pass", unit)
            report("first build", measure_cli(config, "run"), unit, config)


def huge() -> None:
    """10M events, then 100M from ten times the users, both under the default memory_limit of 4 GB."""
    costs = []
    for app in (synthetic_app(), synthetic_app(580_000, 1310, 100_000_000)):
        with project(app, CLICKS_CONFIG) as config:
            costs.append(nights(app, config)[0])
            print(f"  the lake is {sum(f.stat().st_size for f in config.parent.glob('lake/data/*/*')) / 1e9:.2f} GB")
    print(f"  the first build takes {costs[1].seconds / costs[0].seconds:.1f} times as long")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, large, full, history, shapes, huge)}
    for chosen in sys.argv[1:] or parts:
        print(f"{chosen}: {parts[chosen].__doc__}", flush=True)
        parts[chosen]()
