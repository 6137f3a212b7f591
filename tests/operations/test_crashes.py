"""Runs that are killed, starved of disk or doubled. PULSEPATH_KILLS=100 makes the first test a long one."""

import os
import random
import shutil
import subprocess
import sys
import time

import pytest

from pulsepath.lake.store import open_store
from tests.lakes import LAST_DAY, differing


def start_night(project):
    command = [sys.executable, "-m", "pulsepath", "run", "--date", str(LAST_DAY), "--config", project.config_path]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def assert_no_leftovers(project):
    listed = {name for manifest in project.manifests for name in manifest.paths}
    assert set(open_store(project.lake).names("data")) == listed


def test_a_killed_run_leaves_a_whole_night_and_the_next_run_is_clean(saturday, sunday, tmp_path):
    nights = {project.manifest.day: project.tables() for project in (saturday, sunday)}
    started = time.monotonic()
    with start_night(saturday.copy(tmp_path / "timed").deliver(LAST_DAY)) as whole_run:
        whole_run.communicate()
    seconds, rng = time.monotonic() - started, random.Random(int(os.environ.get("PULSEPATH_KILL_SEED", "0")))

    kills = int(os.environ.get("PULSEPATH_KILLS", "2"))
    while kills:
        project = saturday.copy(tmp_path / "app").deliver(LAST_DAY)
        with start_night(project) as run:
            time.sleep(rng.uniform(0, seconds))
            run.kill()
        kills -= run.returncode == -9
        assert not differing(project.tables(), nights[project.manifest.day])
        assert not differing(project.run("--date", LAST_DAY).tables(), nights[LAST_DAY])
        assert (project.lake / "exports" / "report.html").exists()
        assert_no_leftovers(project)
        shutil.rmtree(project.folder)


def test_a_run_with_nothing_new_clears_up_after_one_killed_just_past_its_commit(sunday, tmp_path):
    project = sunday.copy(tmp_path / "app").run("--date", LAST_DAY)  # which notes the copied files' new stamps
    version = project.manifest.version
    (max(project.lake.glob("data/*")) / "ingest.json").write_text("{}")
    assert project.run("--date", LAST_DAY).manifest.version == version
    assert_no_leftovers(project)


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_leaves_the_last_night(saturday, sunday, small_disk, capsys):
    project, filler = saturday.copy(small_disk / "app").deliver(LAST_DAY), small_disk / "filler"
    for room in (0, 300_000):
        filler.unlink(missing_ok=True)
        filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - room))
        assert project.cli("run", "--date", LAST_DAY) == 1
        assert "No space left on device" in capsys.readouterr().err.splitlines()[-1]
        assert not differing(project.tables(), saturday.tables())
    filler.unlink()
    assert not differing(project.run("--date", LAST_DAY).tables(), sunday.tables())
    assert_no_leftovers(project)


def test_of_two_runs_started_together_one_is_told_why_not(saturday, sunday, tmp_path):
    project = saturday.copy(tmp_path / "app").deliver(LAST_DAY)
    runs = [start_night(project), start_night(project)]
    said = [run.communicate()[1] for run in runs]
    assert sorted(run.returncode for run in runs) == [0, 1]
    assert sum("another pulsepath run is writing" in text for text in said) == 1
    assert not differing(project.tables(), sunday.tables())
