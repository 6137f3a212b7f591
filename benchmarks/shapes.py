"""Synthetic logs of awkward shapes. Each function fills a folder and returns its config."""

from pathlib import Path

from benchmarks.harness import measure_python

_START = "TIMESTAMP '2025-08-01'"
_SCREEN = "'screen' || hash(i, 2) % 30 AS screen"


def one_heavy_user(folder: Path) -> Path:
    user = "if(i % 10 = 0, 'heavy', 'user' || hash(i // 10) % 58000) AS user_id"
    when = f"{_START} + to_seconds(hash(i // 10, 1) % (365 * 86400) + i % 10 * 20) AS timestamp"
    return _events(folder, f"SELECT {user}, {when}, {_SCREEN} FROM range(10_000_000) AS rows(i)")


def one_day_users(folder: Path) -> Path:
    when = f"{_START} + to_days(CAST(hash(i // 3) % 365 AS INTEGER)) + to_seconds(36000 + i % 3 * 20) AS timestamp"
    return _events(folder, f"SELECT 'user' || i // 3 AS user_id, {when}, {_SCREEN} FROM range(3_000_000) AS rows(i)")


def small_files(folder: Path) -> Path:
    when = f"{_START} + to_seconds(i * 30) AS timestamp"
    config = _events(
        folder, f"SELECT 'user' || hash(i // 5) % 5000 AS user_id, {when}, {_SCREEN} FROM range(1_000_000) AS rows(i)"
    )
    whole = folder / "raw" / "rows.csv"
    with whole.open() as lines:
        header = next(lines)
        for number in range(10_000):
            whole.with_name(f"{number:05}.csv").write_text(header + "".join(next(lines) for _ in range(100)))
    whole.unlink()
    return config


def heart_rate_by_the_second(folder: Path) -> Path:
    samples = f"{_START} + to_seconds(i % 86400) AS timestamp, 60 + hash(i // 600) % 80 AS bpm"
    _write(
        folder / "raw" / "rows.csv",
        f"SELECT 'user' || i // 86400 AS user_id, {samples} FROM range(8_640_000) AS rows(i)",
    )
    _write(folder / "users.csv", "SELECT 'user' || i AS user_id, 25 + i % 50 AS age FROM range(100) AS rows(i)")
    return _config(folder, heart_rate="raw/*.csv", users="users.csv")


SHAPES = {
    "One user with a tenth of 10M events": one_heavy_user,
    "A million one-day users, 3M events": one_day_users,
    "10,000 files of 100 events": small_files,
    "A day of heart rate by the second, for 100 users": heart_rate_by_the_second,
}


def _events(folder: Path, rows: str) -> Path:
    _write(folder / "raw" / "rows.csv", rows)
    return _config(folder, events="raw/*.csv")


def _write(file: Path, rows: str) -> None:
    """In another process, since a child's peak memory starts from its parent's."""
    file.parent.mkdir(exist_ok=True)
    statement = f"COPY ({rows}) TO '{file}'"
    measure_python(f"import duckdb; duckdb.execute({statement!r})")


def _config(folder: Path, **paths: str) -> Path:
    config = folder / "pulsepath.toml"
    config.write_text("".join(f'[[sources]]\nkind = "{kind}"\npath = "{path}"\n' for kind, path in paths.items()))
    return config
