"""The DAG for other Airflows, on an Airflow 2.11 that has neither pulsepath nor its libraries."""

import os
import subprocess

import pytest

from tests.airflow.support import task_states
from tests.lakes import Project
from tests.outputs.databases import query


def test_airflow_2_runs_a_night_in_pulsepaths_own_environment(tmp_path, capsys):
    python = os.environ.get("PULSEPATH_TEST_AIRFLOW2") or pytest.skip("needs PULSEPATH_TEST_AIRFLOW2; see .ci/run")
    project, home = Project.of_clicks(tmp_path / "it's an app"), tmp_path / "airflow"
    project.clicks("a.csv", "ann,2026-01-05 10:00:00,home", "bob,2026-01-06 10:00:00,home")
    project.run("--date", "2026-01-05", "--until", "engagement")
    project.configure(bottom='[[destinations]]\nurl = "sqlite:///copy.db"\ntables = ["sessions"]')
    capsys.readouterr()
    assert project.cli("dag") == 0
    (home / "dags").mkdir(parents=True)
    (home / "dags" / "app.py").write_text(capsys.readouterr().out)
    variables = {"PATH": os.defpath, "AIRFLOW_HOME": str(home), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}

    def airflow(*arguments):
        done = subprocess.run([python, "-m", "airflow", *arguments], env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    airflow("db", "migrate")
    airflow("dags", "reserialize")
    airflow("dags", "test", "pulsepath_nightly", "--conf", '{"day": "2026-01-05"}')
    states = task_states(home)
    assert set(states.values()) == {"success", "skipped"}
    assert [states[task] for task in ("ingest", "churn", "alerts", "ready")] == ["skipped", "success"] * 2
    assert query(f"sqlite:///{project.folder}/copy.db", "SELECT user_id FROM sessions") == [("ann",)]
    assert query(f"sqlite:///{home}/airflow.db", "SELECT source_task_id FROM dataset_event") == [("ready",)]
