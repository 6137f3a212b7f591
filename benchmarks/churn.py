"""Churn: accuracy on four real logs, and the time of `pulsepath evaluate` at 58,000 synthetic users.

python -m benchmarks.churn [stepik] [travel_se] [online_retail] [sjtu_health] [evaluate]
"""

import io
import json
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import pulsepath
from benchmarks import boosted_churn
from benchmarks.harness import LAST_DAY, deliver, measure_cli, project, synthetic_app
from pulsepath.churn.scores import score
from pulsepath.cli import main

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Log:
    file: str
    columns: dict[str, str]
    logins: str
    """`user_id` and `day`, read from the file without pulsepath."""
    days: tuple[str, ...]
    boosted_brier: float | None
    """Boosting's on 19 recency, frequency, gap and window features. None: measured here, by `boosted_churn`."""
    more_config: str = ""
    """Follows the events source, with `{path}` for the file."""


LOGS = {
    "stepik": Log(
        "stepik/submissions_train.csv.gz",
        {"screen": "step_id", "event": "submission_status"},
        "user_id, make_timestamp(CAST(timestamp AS BIGINT) * 1000000)",
        ("2017-10-01", "2017-12-01", "2018-02-01", "2018-04-01"),
        0.1238,
    ),
    "travel_se": Log(
        "travel_se/events.csv.gz",
        {},
        "user_id, timestamp",
        ("2017-01-01", "2017-03-01", "2017-05-01", "2017-07-01"),
        0.0816,
    ),
    "online_retail": Log(
        "online_retail/online_retail.csv.gz",
        {"user_id": "CustomerID", "timestamp": "InvoiceDate"},
        "CustomerID, InvoiceDate",
        ("2011-08-01", "2011-09-01", "2011-10-01", "2011-11-01"),
        0.1601,
    ),
    "sjtu_health": Log(
        "sjtu_health/daily_steps.csv.gz",
        {"timestamp": "date"},
        "user_id, date",
        tuple(str(day.date()) for day in pd.date_range("2020-05-01", "2022-03-01", freq="2MS")),
        None,
        """attributes.device = "device_type"
        [[sources]]
        kind = "activity"
        path = {path}
        columns.day = "date"
        same_day = "latest"
        """,
    ),
}


def login_days(log: Log) -> list[tuple]:
    return duckdb.sql(
        f"""SELECT DISTINCT user_id, CAST(CAST(ts AS TIMESTAMP) AS DATE)
        FROM (SELECT {log.logins} FROM read_csv('{DATA / log.file}', all_varchar = true)) AS rows(user_id, ts)"""
    ).fetchall()


def with_outcomes(log: Log, forecasts: list[tuple]) -> tuple[np.ndarray, np.ndarray]:
    """For rows of (day, user_id, probability): the probabilities, and whether the silence reached 31 days."""
    logins: dict[str, list] = {}
    for user, day in login_days(log):
        logins.setdefault(user, []).append(day)
    churned = []
    for day, user, _ in forecasts:
        last = max(login for login in logins[user] if login <= day)
        churned.append(not any(0 < (login - last).days <= 31 for login in logins[user]))
    return np.array([row[2] for row in forecasts]), np.array(churned)


def run_to_churn(config: Path, day: str) -> None:
    """`pulsepath run` in this process, where its imports are paid for once."""
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        failed = main(["run", "--date", day, "--until", "churn", "--config", str(config)])
    if failed:
        raise RuntimeError(printed.getvalue())


def accuracy(name: str) -> None:
    """One lake, run to each forecast day in turn, with default settings."""
    log = LOGS[name]
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "pulsepath.toml")
        columns = ", ".join(f'{ours} = "{theirs}"' for ours, theirs in log.columns.items())
        path = json.dumps(str(DATA / log.file))
        events = f'[[sources]]\nkind = "events"\npath = {path}\ncolumns = {{ {columns} }}\n'
        config.write_text(events + log.more_config.format(path=path))
        for day in log.days:
            run_to_churn(config, day)
        with pulsepath.connect(Path(folder, "lake")) as db:
            forecasts = db.execute("SELECT day, user_id, churn_probability FROM churn_risk").fetchall()
    found = score(*with_outcomes(log, forecasts))
    boosted = log.boosted_brier
    if boosted is None:
        logins = pd.DataFrame(login_days(log), columns=["user_id", "day"])
        boosted = score(*with_outcomes(log, boosted_churn.forecasts(logins, log.days))).brier
    print(
        f"{name}: {found.n_forecasts:,} forecasts, Brier {found.brier:.4f} "
        f"({1 - found.brier / boosted:.1%} better than boosting's {boosted:.4f}), "
        f"AUC {found.auc:.3f}, calibration error {found.calibration_error:.3f}"
    )


def evaluate() -> None:
    app = synthetic_app()
    with project(app, app.read_text()) as config:
        deliver(app, config, LAST_DAY)
        measure_cli(config, "run", "--date", LAST_DAY, "--until", "churn")
        cost = measure_cli(config, "evaluate")
    print(f"{cost.output}\nevaluate: {cost}")


if __name__ == "__main__":
    for part in sys.argv[1:] or [*LOGS, "evaluate"]:
        accuracy(part) if part in LOGS else {"evaluate": evaluate}[part]()
