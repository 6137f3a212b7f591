"""What the engagement step costs at 58,000 users and 43 months: one day against one pass, and a year against a day."""

import time
from datetime import timedelta
from pathlib import Path

from benchmarks.harness import (
    CLICKS_CONFIG,
    LAST_DAY,
    deliver,
    measure_cli,
    measure_python,
    one_pass_of,
    project,
    synthetic_app,
)
from pulsepath.config import load_config
from pulsepath.engine.draft import Request
from pulsepath.engine.night import Night
from pulsepath.lake.store import open_store


def time_step(config_file: str, days: int) -> None:
    """Builds and checks every table of the step. A night imports Great Expectations once, so that is left out."""
    import pulsepath.checks.expectations  # noqa: F401

    config = load_config(config_file)
    request = Request(LAST_DAY, LAST_DAY - timedelta(days=days - 1) if days > 1 else None)
    night = Night(config, open_store(config.lake_location), request, "benchmark")
    cpu_before = time.process_time()
    result = night.build("engagement")
    print(result.seconds, time.process_time() - cpu_before, result.rows)


def main(app: Path, settings: str) -> None:
    with project(app, settings) as config:
        deliver(app, config, LAST_DAY)
        measure_cli(config, "run", "--date", LAST_DAY, "--until", "metrics")
        unit = one_pass_of(app)
        print(f"{'one pass':<10}{unit}", flush=True)
        base, base_seconds, base_cpu = "one pass", unit.seconds, unit.cpu_seconds
        for name, days in (("one day", 1), ("a year", 365)):
            cost = measure_python(f"from benchmarks.engagement import time_step; time_step({str(config)!r}, {days})")
            seconds, cpu, rows = map(float, cost.output.split()[-3:])
            print(
                f"{name:<10}{seconds:.2f} s ({cpu:.1f} s of CPU), {cost.peak_mb:,.0f} MB, {rows:,.0f} rows:"
                f" {seconds / base_seconds:.2f} × {base} ({cpu / base_cpu:.2f} in CPU)",
                flush=True,
            )
            base, base_seconds, base_cpu = name, seconds, cpu


if __name__ == "__main__":
    app = synthetic_app()
    for name, settings in (("Default settings", CLICKS_CONFIG), ("The demo's metrics and funnel", app.read_text())):
        print(name)
        main(app, settings)
