"""Airflow runs only in child processes here, as importing it takes over logging and fixes its home folder."""

import subprocess
import sys

from pulsepath.cli import main
from tests.lakes import differing, table_contents


def python(*arguments, variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def airflow(*arguments, variables):
    done = python("-m", "airflow", *arguments, variables=variables)
    assert done.returncode == 0, done.stdout[-5000:]
    return done.stdout


def cli(app, *arguments):
    assert main([*map(str, arguments), "--config", str(app.cli_config)]) == 0


def assert_same_tables(app):
    by_airflow, by_cli = (table_contents(app.folder / lake) for lake in ("lake", "cli-lake"))
    assert all(by_cli[name] for name in ("events", "transitions", "engagement", "churn_risk", "goals"))
    assert differing(by_airflow, by_cli) == []
