"""The report's size, the time to write it and the time to open it, with three breakdowns.

python -m benchmarks.report [--users 58000] [--events 10000000] [--keep FOLDER]
"""

import argparse
import shutil
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.harness import LAST_DAY, deliver, measure_cli, project, synthetic_app

BREAKDOWNS = 'breakdowns = ["platform", "app_version", ["segment", "platform"]]'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=58_000)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--keep", type=Path, help="a folder to copy the project to")
    arguments = parser.parse_args()
    app = synthetic_app(arguments.users, events=arguments.events)
    settings = [line for line in app.read_text().splitlines() if not line.startswith("breakdowns")]
    with project(app, "\n".join([BREAKDOWNS, *settings])) as config:
        deliver(app, config, LAST_DAY)
        measure_cli(config, "run")
        report = config.parent / "report.html"
        print(f"Writing: {measure_cli(config, 'report', '--output', report)}")
        print(f"Size: {report.stat().st_size / 1e6:.2f} MB")
        for section, seconds in opening_times(report).items():
            print(f"Opening at {section}: {seconds:.2f} s")
        if arguments.keep:
            shutil.copytree(config.parent, arguments.keep, symlinks=True)


def opening_times(report: Path) -> dict[str, float]:
    """From asking for the file to the first frame with the section drawn: the median of three, each in a new tab."""
    times = {}
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        for section, drawing in {"overview": ".chart svg", "navigation": ".arrow"}.items():
            tries = []
            for _ in range(3):
                with browser.new_page() as page:
                    started = time.perf_counter()
                    page.goto(f"{report.as_uri()}#{section}")
                    page.wait_for_function("drawing => document.querySelector(drawing)", arg=drawing)
                    page.evaluate("new Promise(requestAnimationFrame)")
                    tries.append(time.perf_counter() - started)
            times[section] = sorted(tries)[1]
    return times


if __name__ == "__main__":
    main()
