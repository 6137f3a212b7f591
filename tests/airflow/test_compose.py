"""The compose file, validated by Docker Compose. Its commands are then run without containers."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from tests.airflow.support import Api, airflow, assert_same_tables, cli, lists_announced
from tests.servers import free_port, listening, postgres_server, running, wait_for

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
    with postgres_server("airflow", REQUIRED["POSTGRES_PASSWORD"]) as server:
        server.new_database("airflow")
        yield server.port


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


@pytest.fixture
def stack(resolved, postgres, app, tmp_path):
    """The compose file's services, started in its order, with loopback addresses in place of its own."""
    port = free_port()
    resolved = resolved.replace("postgres:5432", "127.0.0.1:5432").replace("api-server:8080", "127.0.0.1:8080")
    ports = {"5432": postgres, "8080": port}
    services = json.loads(re.sub(r"\b(5432|8080)\b", lambda found: str(ports[found[0]]), resolved))["services"]
    (tmp_path / "dags").mkdir()
    # The end date keeps the scheduler from adding a night of its own.
    (tmp_path / "dags" / "app.py").write_text(f"""
import pendulum
from pulsepath.airflow.dags import add_dags
add_dags({str(app.config)!r}, default_args={{"end_date": pendulum.parse("{app.last_day}"), "retries": 0}})""")
    variables = services["scheduler"]["environment"] | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__API__HOST": "127.0.0.1",
    }

    def is_healthy(name):
        return subprocess.run(services[name]["healthcheck"]["test"][1:], env=variables).returncode == 0

    assert is_healthy("postgres")
    subprocess.run(services["migrate"]["command"], env=variables, check=True)
    with ExitStack() as started:
        for name in ("dag-processor", "api-server", "scheduler"):
            started.enter_context(running(services[name]["command"], tmp_path / f"{name}.log", env=variables))
            if name == "api-server":
                wait_for(lambda: listening(port) and is_healthy("api-server"), "the API")
        api, db = Api(port), started.enter_context(connect(postgres, "airflow"))
        api.sign_in(tmp_path / "simple_auth_manager_passwords.json.generated")
        unpause = "UPDATE dag SET is_paused = false WHERE dag_id = 'pulsepath_nightly'"
        wait_for(lambda: db.execute(unpause).rowcount, "the DAG file to be parsed")
        yield SimpleNamespace(api=api, db=db, variables=variables, is_healthy=is_healthy)


def test_a_scheduler_backfills_three_days_and_runs_a_night(stack, app, inbox):
    def wait_for_rows(count, query):
        def reached():
            assert stack.db.execute("SELECT run_id, task_id FROM task_instance WHERE state = 'failed'").fetchall() == []
            rows = stack.db.execute(query).fetchall()
            return rows if len(rows) >= count else None

        return wait_for(reached, f"{count} rows from {query}")

    finished_runs = "SELECT 1 FROM dag_run WHERE state = 'success'"
    publishes = """
        SELECT (logical_date AT TIME ZONE 'UTC')::DATE FROM task_instance JOIN dag_run USING (dag_id, run_id)
        WHERE task_id = 'publish' AND task_instance.state = 'success' ORDER BY task_instance.end_date"""
    asset_events = """
        SELECT (logical_date AT TIME ZONE 'UTC')::DATE, extra FROM asset_event
        JOIN dag_run ON run_id = source_run_id ORDER BY asset_event.id"""
    days = [app.last_day - timedelta(back) for back in (3, 2, 1)]
    dates = ["--from-date", days[0], "--to-date", days[-1]]
    airflow("backfill", "create", "--dag-id", "pulsepath_nightly", *dates, variables=stack.variables)
    for done in range(3):  # The CLI follows in Airflow's order, since a model starts from the one before.
        day = wait_for_rows(done + 1, publishes)[done][0]
        cli(app, "backfill", "--from", day, "--to", day)
    wait_for_rows(3, finished_runs)
    assert inbox.received == []

    manual = stack.api.nightly("dagRuns", logical_date=None)["dag_run_id"]
    cli(app, "run")
    wait_for_rows(4, finished_runs)
    cleared = ["sessions", "alerts"]
    stack.api.nightly("clearTaskInstances", dag_run_id=manual, task_ids=cleared, only_failed=False, dry_run=False)
    assert stack.is_healthy("scheduler")
    assert stack.is_healthy("dag-processor")
    wait_for_rows(len(cleared), "SELECT 1 FROM task_instance WHERE try_number = 2 AND state IN ('success', 'skipped')")

    *backfilled, (_, last) = stack.db.execute(asset_events).fetchall()
    assert sorted((day, extra["backfill"]) for day, extra in backfilled) == [(day, True) for day in days]
    assert (last["day"], last["backfill"]) == (str(app.last_day), False)
    assert len(lists_announced(inbox)) == 1
    assert_same_tables(app)
