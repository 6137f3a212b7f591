"""The compose file, validated by Docker Compose. Its commands are then run without containers."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest

import pulsepath
from tests.airflow.support import airflow, assert_same_tables, cli
from tests.servers import free_port, running, wait_for

COMPOSE_FILE = Path(__file__).parents[2] / "docker" / "compose.yaml"
REQUIRED = {"POSTGRES_PASSWORD": "onlyfortests", "PULSEPATH_PROJECT": "/srv/app"}


def compose_config(variables):
    program = shutil.which("docker-compose") or pytest.skip("needs docker-compose")
    command = [program, "--file", COMPOSE_FILE, "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def resolved():
    done = compose_config(REQUIRED)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def postgres():
    """The port of a PostgreSQL server like the compose file's."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None) or pytest.skip("needs Debian's PostgreSQL")
    owner = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            subprocess.run([programs / program, "--pgdata", "data", *arguments], cwd=folder, user=owner, check=True)

        port = free_port()
        Path(folder, "password").write_text(REQUIRED["POSTGRES_PASSWORD"])
        for path in (folder, Path(folder, "password")) if owner else ():
            shutil.chown(path, owner)
        run("initdb", "--username=airflow", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync")
        run("pg_ctl", "start", "--log=log", f"--options=-h 127.0.0.1 -p {port} -k '' -c fsync=off")
        try:
            with connect(port, "postgres") as db:
                db.execute("CREATE DATABASE airflow")
            yield port
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def connect(port, database):
    return psycopg.connect(
        host="127.0.0.1",
        port=port,
        user="airflow",
        password=REQUIRED["POSTGRES_PASSWORD"],
        dbname=database,
        autocommit=True,
    )


def test_ports_are_on_loopback_and_every_server_has_a_health_check(resolved):
    services = json.loads(resolved)["services"]
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", [])] == ["127.0.0.1"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]


@pytest.mark.parametrize("missing", REQUIRED)
def test_nothing_secret_has_a_default(missing):
    done = compose_config({name: value for name, value in REQUIRED.items() if name != missing})
    assert done.returncode != 0
    assert missing in done.stderr


def test_a_scheduler_backfills_three_days_and_runs_a_night(resolved, postgres, app, inbox, tmp_path):
    port = free_port()
    for inside, outside in {"postgres:5432": f"127.0.0.1:{postgres}", "api-server:8080": "127.0.0.1:8080"}.items():
        resolved = resolved.replace(inside, outside)
    for spelling in ('"{}"', ":{}/"):
        resolved = resolved.replace(spelling.format(8080), spelling.format(port))
    services = json.loads(resolved.replace('"5432"', f'"{postgres}"'))["services"]
    (tmp_path / "dags").mkdir()
    # The end date keeps the scheduler from adding a night of its own.
    (tmp_path / "dags" / "app.py").write_text(f"""
import pendulum
from pulsepath.airflow.dags import add_dags
add_dags({str(app.config)!r}, default_args={{"end_date": pendulum.parse("{app.last_day}"), "retries": 0}})""")
    variables = services["scheduler"]["environment"] | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__API__HOST": "127.0.0.1",
    }

    def succeeds(command):
        return subprocess.run(command, env=variables, capture_output=True).returncode == 0

    def is_healthy(name):
        return succeeds(services[name]["healthcheck"]["test"][1:])

    assert is_healthy("postgres")
    assert succeeds(services["migrate"]["command"])
    with ExitStack() as stack:
        db = stack.enter_context(connect(postgres, "airflow"))

        def start(name):
            stack.enter_context(running(services[name]["command"], tmp_path / f"{name}.log", env=variables))

        def finish(runs):
            def states():
                return [state for (state,) in db.execute("SELECT state FROM dag_run")]

            wait_for(lambda: "failed" in states() or states() == ["success"] * runs, f"{runs} runs")
            assert db.execute("SELECT run_id, task_id FROM task_instance WHERE state = 'failed'").fetchall() == []

        start("api-server")
        start("dag-processor")
        wait_for(lambda: is_healthy("api-server"), "the API")
        start("scheduler")
        wait_for(
            lambda: db.execute("UPDATE dag SET is_paused = false WHERE dag_id = 'pulsepath_nightly'").rowcount,
            "parsing",
        )
        days = [app.last_day - timedelta(back) for back in (3, 2, 1)]
        dates = ["--from-date", days[0], "--to-date", days[-1]]
        airflow("backfill", "create", "--dag-id", "pulsepath_nightly", *dates, variables=variables)
        finish(runs=3)
        assert inbox.messages == []
        with pulsepath.connect(app.folder / "lake") as lake:
            filled = [day for _, day in lake.sql("SELECT DISTINCT version, day FROM runs ORDER BY 1").fetchall()]
        assert sorted(filled) == days

        airflow("dags", "trigger", "pulsepath_nightly", variables=variables)
        for day in filled:
            cli(app, "backfill", "--from", day, "--to", day)
        cli(app, "run")
        finish(runs=4)
        assert is_healthy("scheduler")
        assert is_healthy("dag-processor")
        events = [extra for (extra,) in db.execute("SELECT extra FROM asset_event ORDER BY id")]

    assert [event["backfill"] for event in events] == [True, True, True, False]
    assert events[-1]["day"] == str(app.last_day)
    assert len(inbox.messages) == 1
    assert_same_tables(app)
