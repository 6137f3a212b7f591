"""A private Airflow on this machine: `python -m pulsepath.airflow.local`.

`airflow standalone` would open its log servers on every interface and leave its password readable by other users.
"""

import argparse
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from http.client import HTTPConnection
from importlib.util import find_spec
from pathlib import Path

from pulsepath.config import load_config
from pulsepath.errors import ConfigError, PulsepathError

LOOPBACK = "127.0.0.1"
START_SECONDS, STOP_SECONDS = 180, 20
_PACKAGE = Path(__file__).resolve().parents[1]
# The wheel carries dags/ inside the package; a checkout has it at the top.
DAGS_FOLDER = _PACKAGE / "dags" if (_PACKAGE / "dags").is_dir() else _PACKAGE.parents[1] / "dags"


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m pulsepath.airflow.local", description="Run Airflow on loopback.")
    parser.add_argument("--config", type=Path, metavar="FILE", help="default: a demo app, written to HOME/demo")
    parser.add_argument("--home", type=Path, default=Path(".airflow"), help="Airflow's folder; default: %(default)s")
    parser.add_argument("--port", type=int, default=8080, help="default: %(default)s")
    arguments = parser.parse_args(argv)
    os.umask(0o077)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        serve(arguments.home.absolute(), arguments.config, arguments.port)
    except (PulsepathError, OSError) as error:
        print(f"pulsepath: {error}", file=sys.stderr)
        return getattr(error, "exit_status", 1)
    except KeyboardInterrupt:
        print("Airflow has stopped.")
    return 0


def serve(home: Path, config: Path | None, port: int) -> None:
    """Runs until interrupted, or until a part of Airflow stops."""
    if find_spec("airflow") is None:
        raise ConfigError("this needs the extra: install pulsepath[airflow]")
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError, OverflowError:
        raise ConfigError(f"port {port} is not free; name another with --port") from None
    config = config or _demo(home / "demo")
    load_config(config)
    print("Starting Airflow...", flush=True)
    with running_airflow(home, environment(home, config, port)) as parts:
        print(f"Airflow is at http://{LOOPBACK}:{port} and runs {config}")
        print(f"Sign in as admin, with the password in {home}/passwords.json. Ctrl-C stops it.", flush=True)
        while True:
            _watch(parts, home)


@contextmanager
def running_airflow(home: Path, variables: dict[str, str]) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """Airflow's parts, by name, once the API answers."""
    (home / "logs").mkdir(parents=True, exist_ok=True)
    if not (home / "passwords.json").exists():
        (home / "passwords.json").write_text(json.dumps({"admin": secrets.token_urlsafe(16)}))

    def airflow(*command: str) -> AbstractContextManager[subprocess.Popen[bytes]]:
        return _running([sys.executable, "-m", "airflow", *command], variables, home / "logs" / f"{command[0]}.log")

    with airflow("db", "migrate") as migration:
        if migration.wait():
            raise PulsepathError(f"Airflow could not set up its database; see {home}/logs/db.log")
    with ExitStack() as stack:
        parts = {name: stack.enter_context(airflow(name)) for name in ("api-server", "dag-processor")}
        deadline = time.monotonic() + START_SECONDS
        while not is_healthy(int(variables["AIRFLOW__API__PORT"])):  # A task that starts before the API is up fails.
            if time.monotonic() > deadline:
                raise PulsepathError(f"Airflow did not start in {START_SECONDS} s; see {home}/logs/api-server.log")
            _watch(parts, home)
        yield parts | {"scheduler": stack.enter_context(airflow("scheduler", "--skip-serve-logs"))}


def environment(home: Path, config: Path, port: int) -> dict[str, str]:
    """Airflow settings in the caller's environment are dropped: they may point at a database that matters."""
    return {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW_")} | {
        "PULSEPATH_CONFIG": str(config.absolute()),
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__API__HOST": LOOPBACK,
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": f"http://{LOOPBACK}:{port}",
        "AIRFLOW__API__ENABLE_SWAGGER_UI": "false",  # It loads scripts from the internet.
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://{LOOPBACK}:{port}/execution/",
        "AIRFLOW__CORE__DAGS_FOLDER": str(DAGS_FOLDER),
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__PARALLELISM": "3",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(home / "passwords.json"),
        "AIRFLOW__SCHEDULER__MP_START_METHOD": "forkserver",
        "AIRFLOW__SCHEDULER__MP_FORKSERVER_PRELOAD": "airflow.executors.local_executor,pulsepath.airflow.preload",
        "AIRFLOW__LOGGING__FILE_TASK_HANDLER_NEW_FOLDER_PERMISSIONS": "0o700",
        "AIRFLOW__LOGGING__FILE_TASK_HANDLER_NEW_FILE_PERMISSIONS": "0o600",
    }


def is_healthy(port: int) -> bool:
    connection = HTTPConnection(LOOPBACK, port, timeout=5)
    try:
        connection.request("GET", "/api/v2/monitor/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


def _demo(folder: Path) -> Path:
    from pulsepath.demo import write_app

    config = folder / "pulsepath.toml"
    return config if config.exists() else write_app(folder)


def _watch(parts: dict[str, subprocess.Popen[bytes]], home: Path) -> None:
    time.sleep(0.5)
    for name, process in parts.items():
        if process.poll() is not None:
            raise PulsepathError(f"Airflow's {name} stopped; see {home}/logs/{name}.log")


@contextmanager
def _running(command: list[str], variables: dict[str, str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """A process that is stopped, with its children, when the block ends."""
    with log.open("a") as output:
        process = subprocess.Popen(command, env=variables, stdout=output, stderr=output, start_new_session=True)
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            process.wait(STOP_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


if __name__ == "__main__":
    sys.exit(main())
