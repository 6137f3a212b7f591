"""What the benchmarks share: synthetic data, the unit of cost, and timing in a fresh process."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from pulsepath.sqltext import literal

CACHE = Path(tempfile.gettempdir()) / "pulsepath-benchmarks"
ROUNDS = range(int(os.environ.get("PULSEPATH_ROUNDS", "3")))
LAST_DAY = date(2026, 8, 2)  # a Sunday
EVE = LAST_DAY - timedelta(days=1)
CLICKS_CONFIG = """
[[sources]]
kind = "events"
path = "raw/clicks/*.csv"

[[sources]]
kind = "users"
path = "raw/users.csv"
columns = { segment = "country", exclude = "is_staff" }
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.1f} s of CPU), {self.peak_mb:,.0f} MB"


def report_ratio(name: str, rounds: Sequence[tuple[Cost, Cost]], unit: str = "passes") -> None:
    """Each round is a cost, and the cost that it is measured in, taken just before or after it."""
    ratios = [cost.seconds / base.seconds for cost, base in rounds]
    cost, base = rounds[ratios.index(statistics.median_high(ratios))]
    each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
    print(f"  {name}: {cost.seconds / base.seconds:.2f} {unit} ({each}); {cost}, against {base}", flush=True)


def measure(command: Sequence[object], variables: Mapping[str, str] | None = None) -> Cost:
    """Runs a command to success, and returns what it cost and what it printed."""
    with tempfile.TemporaryFile("w+") as printed:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), env=variables, stdout=printed, stderr=subprocess.STDOUT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        printed.seek(0)
        output = printed.read()
    if status:
        raise RuntimeError(f"{command} failed:\n{output}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def measure_python(code: str) -> Cost:
    return measure([sys.executable, "-c", code])


def measure_cli(config: Path, *arguments: object) -> Cost:
    return measure([sys.executable, "-m", "pulsepath", *arguments, "--config", config])


def query(config: Path, sql: str) -> list[dict]:
    return json.loads(measure_cli(config, "query", sql, "--format", "json").output)


def one_pass(csv_files: Path, user: str = "user_id", timestamp: str = "timestamp") -> Cost:
    """The unit: DuckDB copying the same CSV to Parquet, sorted by user and time. The faster of two tries."""
    with tempfile.TemporaryDirectory() as folder:
        rows = f'FROM read_csv({literal(str(csv_files))}, ignore_errors = true) ORDER BY "{user}", "{timestamp}"'
        statement = f"SET temp_directory = '{folder}'; COPY ({rows}) TO '{folder}/sorted.parquet'"
        tries = [measure_python(f"import duckdb; duckdb.execute({statement!r})") for _ in range(2)]
    return min(tries, key=lambda cost: cost.seconds)


def synthetic_app(users: int = 58_000, days: int = 1310, events: int | None = 10_000_000) -> Path:
    """The config of a synthetic app ending on LAST_DAY. Its files are written once and kept."""
    folder = CACHE / f"app-{users}-{days}-{events}"
    if not (folder / "complete").exists():
        arguments = f"Path({str(folder)!r}), {users}, {days}, last_day={LAST_DAY!r}"
        measure_python(
            "import datetime; from pathlib import Path; from pulsepath.demo import write_app;"
            f"write_app({arguments}, events={events}, daily_files=3)"
        )
        (folder / "complete").touch()
    return folder / "pulsepath.toml"


def one_pass_of(app: Path) -> Cost:
    return one_pass(app.parent / "raw" / "clicks" / "*.csv", user="userId")


@contextmanager
def project(app: Path, settings: str) -> Iterator[Path]:
    """The config of a project with no lake and, as yet, none of the app's files."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "raw").mkdir()
        Path(folder, "raw", "users.csv").symlink_to(app.parent / "raw" / "users.csv")
        Path(folder, app.name).write_text(settings)
        yield Path(folder, app.name)


@contextmanager
def undone(config: Path) -> Iterator[None]:
    """Afterwards the lake is as it was before."""
    lake, copy = config.parent / "lake", config.parent / "lake-before"
    shutil.copytree(lake, copy, symlinks=True)
    yield
    shutil.rmtree(lake)
    copy.rename(lake)


def deliver(app: Path, config: Path, day: date) -> None:
    for file in app.parent.glob("raw/*/*"):
        link = config.parent / file.relative_to(app.parent)
        if file.stem <= str(day) and not link.exists():
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(file)
