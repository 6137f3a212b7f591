"""The whole chain, on synthetic apps: every step, in time, passes and peak memory.

python -m benchmarks.chain [demo] [small] [large] [full] [history] [shapes] [huge]
"""

import os
import re
import sys
import tempfile
from contextlib import ExitStack
from datetime import date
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
    one_pass,
    one_pass_of,
    project,
    query,
    report_ratio,
    synthetic_app,
    undone,
)
from benchmarks.shapes import SHAPES


def report(name: str, cost: Cost, unit: Cost | None = None, config: Path | None = None) -> None:
    print(f"  {name:<18}{cost}" + (f": {cost.seconds / unit.seconds:.1f} passes" if unit else ""), flush=True)
    if config:
        latest = "FROM runs WHERE version = (SELECT max(version) FROM runs) ORDER BY started_at"
        steps = query(config, f"SELECT step, seconds {latest}")
        print(f"  {'':<18}" + ", ".join(f"{step['step']} {step['seconds']:.1f}" for step in steps), flush=True)


def timed_run(name: str, app: Path, config: Path, day: date, unit: Cost | None = None) -> Cost:
    deliver(app, config, day)
    report(name, cost := measure_cli(config, "run", "--date", day), unit, config)
    return cost


def nights(app: Path, config: Path, unit: Cost | None = None) -> tuple[Cost, Cost]:
    """A first build and the night after it, which has new and late files and is a Sunday."""
    first = timed_run("first build", app, config, EVE, unit)
    night = timed_run("the next night", app, config, LAST_DAY, unit)
    [size] = query(config, f"SELECT count(*) AS events, count_if(day = '{LAST_DAY}') AS last FROM events")
    megabytes = sum(file.stat().st_size for file in config.parent.glob("lake/data/*/*")) / 1e6
    print(f"  {size['events']:,} events, {size['last']:,} on the last day; the lake is {megabytes:,.0f} MB")
    return first, night


def in_passes(app: Path, settings: str) -> None:
    rounds = []
    for number in ROUNDS:
        with project(app, settings) as config:
            unit = one_pass_of(app)
            rounds.append((*nights(app, config, unit), unit))
            if number == ROUNDS[-1]:
                quick_commands(config)
    report_ratio("first build", [(first, unit) for first, _, unit in rounds])
    report_ratio("a night", [(night, unit) for _, night, unit in rounds])


def quick_commands(config: Path) -> None:
    report("nothing new", measure_cli(config, "run", "--date", LAST_DAY))
    report("--help", measure_cli(config, "--help"))
    report("a small query", measure_cli(config, "query", "FROM churn_alerts ORDER BY rank LIMIT 5"))
    page = (config.parent / "lake/exports/report.html").read_bytes()
    words = set(re.findall(r"\w+", page.decode()))
    ids = words & {row["user_id"] for row in query(config, "SELECT DISTINCT user_id FROM events")}
    print(f"  the report is {len(page) / 1e6:.1f} MB, and holds {len(ids)} user ids")


def demo() -> None:
    """`pulsepath demo` with nothing compiled yet."""
    for _ in ROUNDS:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "pulsepath", "demo", Path(folder, "demo")]
            report("demo", measure(command, os.environ | {"NUMBA_CACHE_DIR": folder}))


def small() -> None:
    """The demo's app and config: 3,000 users, a year, every kind of source."""
    app = synthetic_app(3000, 365, None)
    in_passes(app, app.read_text())


def large() -> None:
    """58,000 users, 43 months, 10M events; clicks and users, with default settings."""
    in_passes(synthetic_app(), CLICKS_CONFIG)


def full() -> None:
    """The same app with the demo's config: exercise data, six metrics of its own and a funnel too."""
    app = synthetic_app()
    in_passes(app, app.read_text())


def history() -> None:
    """A year and ten years of history, with about the same traffic on the last day."""
    with ExitStack() as stack:
        configs = []
        for app in (synthetic_app(160_000, 3650, 28_000_000), synthetic_app(16_000, 365, 1_900_000)):
            configs.append(config := stack.enter_context(project(app, CLICKS_CONFIG)))
            timed_run("first build", app, config, EVE)
            deliver(app, config, LAST_DAY)

        def night(config: Path) -> Cost:
            with undone(config):
                report("a night", cost := measure_cli(config, "run", "--date", LAST_DAY), config=config)
            return cost

        report_ratio("a night", [(night(configs[0]), night(configs[1])) for _ in ROUNDS], "times as long")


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
    """100M events from ten times the users against 10M, both under the default memory_limit of 4 GB."""

    def first_build(app: Path, *, and_a_night: bool = False) -> Cost:
        with project(app, CLICKS_CONFIG) as config:
            return nights(app, config)[0] if and_a_night else timed_run("first build", app, config, EVE)

    larger, smaller = synthetic_app(580_000, 1310, 100_000_000), synthetic_app()
    rounds = [(first_build(larger, and_a_night=not number), first_build(smaller)) for number in ROUNDS]
    report_ratio("first build", rounds, "times as long")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (demo, small, large, full, history, shapes, huge)}
    for chosen in sys.argv[1:] or parts:
        print(f"{chosen}: {parts[chosen].__doc__}", flush=True)
        parts[chosen]()
