import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from pulsepath.airflow.local import DAGS_FOLDER, environment
from tests.airflow.support import airflow, assert_same_tables, cli, lists_announced, python, task_states
from tests.servers import free_port

HEAVY = {"duckdb", "great_expectations", "numba", "pandas", "pgmpy", "pyarrow", "scipy", "sklearn", "sksurv"}


@pytest.fixture(scope="module")
def migrated_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("airflow")
    airflow("db", "migrate", variables=environment(home, home / "unused.toml", free_port()))
    return home


@pytest.fixture
def variables(tmp_path, migrated_home, app):
    (tmp_path / "airflow").mkdir()
    for file in migrated_home.glob("airflow.db*"):
        shutil.copy(file, tmp_path / "airflow")
    return environment(tmp_path / "airflow", app.config, free_port())


def test_days_schedules_and_wiring(variables):
    done = python("-m", "pytest", "-q", Path(__file__).with_name("inside_airflow.py"), variables=variables)
    assert done.returncode == 0, done.stdout


def test_parsing_finds_three_dags_and_imports_nothing_heavy(variables):
    code = f"""
import sys
from airflow.dag_processing.dagbag import DagBag
bag = DagBag({str(DAGS_FOLDER)!r})
print("found", sorted(bag.dag_ids), bag.import_errors, sorted({HEAVY} & set(sys.modules)))"""
    found = "found ['pulsepath_evaluate', 'pulsepath_nightly', 'pulsepath_upkeep'] {} []"
    assert found in python("-c", code, variables=variables).stdout


def test_dags_test_gives_the_same_tables_as_the_cli(app, variables, inbox):
    day = app.last_day - timedelta(days=1)
    airflow("dags", "test", "pulsepath_nightly", day, variables=variables)
    airflow("dags", "test", "pulsepath_upkeep", variables=variables)
    cli(app, "run", "--date", day)
    assert_same_tables(app)
    assert len(lists_announced(inbox)) == 1
    states = task_states(Path(variables["AIRFLOW_HOME"]))
    assert [states[task] for task in ("publish", "destinations", "ready")] == ["success", "skipped", "success"]


def test_a_failed_check_is_not_retried_and_is_announced(app, variables, inbox):
    table = app.folder / "tables" / "spoiled"
    table.mkdir(parents=True)
    (table / "query.sql").write_text("SELECT -count(*) AS n FROM events")
    (table / "table.toml").write_text(
        'step = "ingest"\ngrain = "One row."\nupstream = ["events"]\nkey = ["n"]\n'
        'columns.n = { type = "BIGINT", meaning = "A count.", min = 0 }'
    )
    done = python("-m", "airflow", "dags", "test", "pulsepath_nightly", variables=variables)
    assert done.returncode == 1
    assert done.stdout.count("[DAG TEST] starting task_id=ingest") == 1
    [message] = inbox.received
    assert message["title"] == "pulsepath_nightly failed at ingest"
    assert "spoiled" in message["message"]
