import json
import os
import socket
import sys
from contextlib import closing
from http.client import HTTPConnection

import psutil

from tests.airflow.support import python
from tests.servers import free_port, running, wait_for

LAUNCHER = ["-m", "pulsepath.airflow.local"]
NIGHTS = "/api/v2/dags/pulsepath_nightly/dagRuns"


def call(port, path, token="", body=None):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, json.load(response)


def test_the_launcher_schedules_a_night_on_loopback_and_stops_cleanly(app, tmp_path):
    home, port, output = tmp_path / "home", free_port(), tmp_path / "output"
    command = [sys.executable, *LAUNCHER, "--home", home, "--port", str(port), "--config", app.config]
    elsewhere = {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{tmp_path}/precious.db"}
    with running(command, output, env=os.environ | elsewhere) as launcher:
        wait_for(lambda: "Sign in" in output.read_text() or launcher.poll() is not None, "the launcher")
        assert launcher.poll() is None, output.read_text()
        assert call(port, NIGHTS)[0] in (401, 403)
        password = json.loads((home / "passwords.json").read_text())["admin"]
        token = call(port, "/auth/token", body={"username": "admin", "password": password})[1]["access_token"]

        def started_tasks():
            return call(port, f"{NIGHTS}/~/taskInstances?state=running&state=success", token)[1].get("task_instances")

        assert wait_for(started_tasks, "the first task")[0]["dag_run_id"].startswith("scheduled__")
        parts = psutil.Process(launcher.pid).children(recursive=True)
        pids = {part.pid for part in parts}
        listeners = {c.laddr for c in psutil.net_connections() if c.pid in pids and c.status == psutil.CONN_LISTEN}
        assert listeners == {("127.0.0.1", port)}
        launcher.terminate()
        assert launcher.wait() == 0

    assert [part for part in psutil.wait_procs(parts, timeout=5)[1] if part.status() != psutil.STATUS_ZOMBIE] == []
    assert [path for path in (home, home / "passwords.json") if path.stat().st_mode & 0o077] == []
    assert password not in "".join(log.read_text() for log in [output, *home.glob("logs/*.log")])
    assert not (tmp_path / "precious.db").exists()


def test_a_busy_port_gets_one_clear_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = python(*LAUNCHER, "--home", tmp_path, "--port", port, variables=os.environ)
    assert (done.returncode, done.stdout) == (2, f"pulsepath: port {port} is not free; name another with --port\n")
