"""Airflow runs only in child processes here, as importing it takes over logging and fixes its home folder."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

from pulsepath.cli import main
from tests.lakes import differing, table_contents


class Api:
    """Airflow's REST API on a loopback port."""

    def __init__(self, port):
        self.port, self.headers = port, {"Content-Type": "application/json"}

    def sign_in(self, passwords):
        password = json.loads(passwords.read_text())["admin"]
        token = self.call("/auth/token", username="admin", password=password)["access_token"]
        self.headers["Authorization"] = f"Bearer {token}"
        return password

    def nightly(self, path, **body):
        return self.call(f"/api/v2/dags/pulsepath_nightly/{path}", **body)

    def call(self, path, **body):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, self.headers)
            response = connection.getresponse()
            assert response.status < 300, (response.status, response.read())
            return json.load(response)


def python(*arguments, variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def airflow(*arguments, variables):
    done = python("-m", "airflow", *arguments, variables=variables)
    print(done.stdout)
    assert done.returncode == 0


def cli(app, *arguments):
    assert main([*map(str, arguments), "--config", str(app.cli_config)]) == 0


def assert_same_tables(app):
    by_airflow, by_cli = (table_contents(app.folder / lake) for lake in ("lake", "cli-lake"))
    assert all(by_cli[name] for name in ("events", "transitions", "engagement", "churn_risk", "goals"))
    assert differing(by_airflow, by_cli) == []


def lists_announced(inbox):
    return [message for message in inbox.received if "to contact" in message["title"]]


def task_states(home, dag_id="pulsepath_nightly"):
    """From the SQLite database of the Airflow in that folder."""
    with closing(sqlite3.connect(home / "airflow.db")) as db:
        return dict(db.execute("SELECT task_id, state FROM task_instance WHERE dag_id = ?", [dag_id]))
