import os
import subprocess
import sys

from tests.lakes import Project

TASK = """
import os, sys
import pulsepath.airflow.preload
from pulsepath import config, nightly

if not os.fork():
    loaded = set(sys.modules)
    nightly.run(config.load_config(sys.argv[1]), until="metrics")
    print([name for name in set(sys.modules) - loaded if name.startswith(("great_expectations", "pulsepath"))])
    os._exit(sys.stdout.flush() or 0)
os.wait()
"""


def test_a_forked_task_builds_tables_without_loading_more(tmp_path):
    project = Project.of_clicks(tmp_path / "app")
    project.clicks("a.csv", "ann,2026-01-05 10:00:00,home")
    variables = os.environ | {"AIRFLOW_HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", TASK, project.folder / "pulsepath.toml"], env=variables, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1] == "[]", done.stderr
    assert "great_expectations" not in done.stdout + done.stderr
    assert project.rows("SELECT user_id FROM user_daily") == [("ann",)]
