import shutil
import subprocess
import sys
from importlib.util import find_spec

import psutil
import pytest

from tests.lakes import differing
from tests.servers import kill_with_children, spark_cluster, wait_for


@pytest.fixture
def cluster(tmp_path):
    """A standalone master and two workers. Yields the master's URL, the environment and the workers."""
    if not (shutil.which("java") and find_spec("pyspark")):
        pytest.skip("needs Java and the spark extra")
    with spark_cluster(tmp_path, ["one", "two"]) as started:
        yield started


def is_in_a_task(worker):
    children = psutil.Process(worker.pid).children(recursive=True)
    return any(child.name().startswith("python") and child.status() == psutil.STATUS_RUNNING for child in children)


def test_spark_gives_the_local_tables_even_when_a_worker_is_killed(saturday, cluster, tmp_path):
    url, variables, workers = cluster
    project = saturday.copy(tmp_path / "app", lake=False)
    project.configure('engine = "spark"\nshards = 3\nthreads = 1', f'[spark]\nmaster = "{url}"')
    command = [sys.executable, "-m", "pulsepath", "run", "--date", str(saturday.manifest.day)]
    with subprocess.Popen(command, cwd=project.folder, env=variables, stderr=subprocess.PIPE, text=True) as run:
        said = [next(line for line in run.stderr if line.startswith("sessions"))]
        wait_for(lambda: is_in_a_task(workers[0]), "a task on the first worker", 60)
        kill_with_children(workers[0])
        said += run.stderr
    assert run.returncode == 0, "".join(said)
    assert "Lost executor" in "".join(said)
    assert all("Finished task" in next(tmp_path.glob(f"{name}/*/*/stderr")).read_text() for name in ("one", "two"))
    assert not differing(project.tables(), saturday.tables())
