"""Real servers for tests, on loopback."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from pathlib import Path

import psutil
import psycopg
import pytest


def free_port():
    """Below the range that the system gives to outgoing connections, which could take it before the server binds."""
    while True:
        port = 15_000 + secrets.randbelow(15_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def wait_for(condition, what, seconds=400):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return result


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def kill_with_children(process):
    if process.poll() is None:
        for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def running(command, log, **options):
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, **options)
    try:
        yield process
    finally:
        kill_with_children(process)


@contextmanager
def spark_cluster(folder, workers):
    """A standalone master and a one-core worker for each name. Yields its URL, the environment and the workers."""
    home, port = Path(find_spec("pyspark").origin).parent, free_port()
    variables = os.environ | {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_DAEMON_JAVA_OPTS": "-Dspark.master.rest.enabled=false",
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1",
        "PYSPARK_PYTHON": sys.executable,
    }
    url = f"spark://127.0.0.1:{port}"

    with ExitStack() as stack:

        def start(name, kind, *arguments):
            command = [home / "bin/spark-class", f"org.apache.spark.deploy.{kind}", "--host", "127.0.0.1"]
            command += ["--webui-port", free_port(), *arguments]
            return stack.enter_context(running(command, folder / f"{name}.log", env=variables))

        start("master", "master.Master", "--port", port)
        wait_for(lambda: listening(port), "the master", 60)
        options = ["--cores", 1, "--memory", "1g", "--work-dir"]
        yield url, variables, [start(name, "worker.Worker", *options, folder / name, url) for name in workers]


class Postgres:
    """A server of its own, in a folder that its user can reach."""

    def __init__(self, folder, user, password):
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
        if not self.programs:
            pytest.skip("needs Debian's PostgreSQL")
        self.folder, self.user, self.password, self.port = Path(folder), user, password, free_port()
        self.owner = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        (self.folder / "password").write_text(password)
        for path in (self.folder, self.folder / "password") if self.owner else ():
            shutil.chown(path, self.owner)
        self._run("initdb", f"-U{user}", "--pwfile=password", "--auth=scram-sha-256", "-EUTF8", "--no-sync")

    def start(self):
        self._run("pg_ctl", "start", "--log=log", f"--options=-h 127.0.0.1 -p {self.port} -k '' -c fsync=off")

    def stop(self):
        """As a crash would."""
        if (self.folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--mode=immediate")

    def url(self, database):
        return f"postgresql://{self.user}:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, name=None):
        """The URL of an empty database, for a config or for `psycopg.connect`."""
        name = name or f"db_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [self.programs / program, "--pgdata", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.owner, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def postgres_server(user="pulsepath", password="s3cretpassword"):
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder, user, password)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


class Webhook(HTTPServer):
    """It keeps its port, and refuses connections, until it is started."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Hook, bind_and_activate=False)
        self.server_bind()
        self.url, self.status = f"http://127.0.0.1:{self.server_port}/hook/s3cret", 200
        self.received, self.paths = [], []
        self.thread = threading.Thread(target=self.serve_forever, args=(0.01,))

    def start(self):
        self.server_activate()
        self.thread.start()
        return self


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.received.append(body)
            self.server.paths.append(self.path)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def webhook(monkeypatch):
    """A config names it as `${HOOK}`."""
    with Webhook() as server:
        monkeypatch.setenv("HOOK", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        if server.thread.is_alive():
            server.shutdown()
