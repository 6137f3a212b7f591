"""Airflow runs only in child processes here, as importing it takes over logging and fixes its home folder."""

import socket
import subprocess
import sys
import time

import pulsepath
from pulsepath.build.log import LOG_TABLES
from pulsepath.cli import main


def python(*arguments, variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def airflow(*arguments, variables):
    done = python("-m", "airflow", *arguments, variables=variables)
    assert done.returncode == 0, done.stdout[-5000:]
    return done.stdout


def cli(app, *arguments):
    assert main([*map(str, arguments), "--config", str(app.cli_config)]) == 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what, seconds=400):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.5)
    return result


def assert_same_tables(app):
    """Every table but the logs, which hold times, is the same in Airflow's lake as in the CLI's."""
    by_airflow, by_cli = (_tables(app.folder / lake) for lake in ("lake", "cli-lake"))
    assert all(by_cli[name] for name in ("events", "transitions", "engagement", "churn_risk", "goals"))
    assert by_airflow.keys() == by_cli.keys()
    assert [name for name in by_cli if by_airflow[name] != by_cli[name]] == []


def _tables(lake):
    with pulsepath.connect(lake) as db:
        names = [name for (name,) in db.sql("SHOW TABLES").fetchall() if name not in LOG_TABLES]
        return {name: db.sql(f"SELECT t::VARCHAR FROM {name} AS t ORDER BY 1").fetchall() for name in names}
