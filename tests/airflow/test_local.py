import os
import socket
import sys

import psutil
import pytest

from tests.airflow.support import Api, python
from tests.servers import free_port, running, wait_for

LAUNCHER = ["-m", "pulsepath.airflow.local"]


def test_the_launcher_schedules_a_night_on_loopback_and_stops_cleanly(app, tmp_path):
    home, port, output = tmp_path / "home", free_port(), tmp_path / "output"
    command = [sys.executable, *LAUNCHER, "--home", home, "--port", str(port), "--config", app.config]
    elsewhere = {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{tmp_path}/precious.db"}
    with running(command, output, env=os.environ | elsewhere) as launcher:
        wait_for(lambda: "Sign in" in output.read_text() or launcher.poll() is not None, "the launcher")
        assert launcher.poll() is None, output.read_text()
        api = Api(port)
        with pytest.raises(AssertionError, match="401"):
            api.nightly("dagRuns")
        password = api.sign_in(home / "passwords.json")

        def started_tasks():
            if api.call("/api/v2/dags")["dags"]:
                return api.nightly("dagRuns/~/taskInstances?state=running&state=success")["task_instances"]
            return None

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
