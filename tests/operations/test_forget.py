import shutil
from datetime import date

import pytest

from tests.lakes import Project

USERS = "SELECT day(day), list(user_id ORDER BY user_id) FROM user_daily GROUP BY ALL ORDER BY ALL"


@pytest.fixture
def project(tmp_path):
    return Project.of_clicks(tmp_path)


def night(project, **files):
    """Takes files in, and then archives them."""
    for name, rows in files.items():
        project.clicks(f"{name}.csv", *(f"{user},2026-01-0{day} 10:00:00,home" for user, day in rows))
    project.run("--until", "metrics")
    shutil.copytree(project.folder / "raw", project.folder / "archive", dirs_exist_ok=True)
    for file in project.folder.glob("raw/*"):
        file.unlink()


def test_only_the_wrong_files_rows_go_and_they_stay_out_until_a_rollback(project, capsys):
    night(project, first=[("ann", 1)], wrong=[("ann", 1), ("staging", 1)])
    night(project, second=[("ann", 2)])
    assert project.cli("forget", "raw/wrong.csv") == 0
    assert "wrong.csv: 2 row(s)" in capsys.readouterr().err
    assert project.rows(USERS) == [(1, ["ann"]), (2, ["ann"])]

    assert project.cli("rollback") == 0
    assert project.rows(USERS) == [(1, ["ann", "staging"]), (2, ["ann"])]

    assert project.cli("forget", project.folder / "raw/wrong.csv") == 0
    shutil.copy(project.folder / "archive/wrong.csv", project.folder / "raw/renamed.csv")
    assert project.run("--until", "metrics").rows(USERS) == [(1, ["ann"]), (2, ["ann"])]


def test_the_day_moves_back_if_only_that_file_moved_it(project):
    night(project, first=[("ann", 1), ("ann", 2)])
    night(project, wrong=[("ann", 3), ("ann", 4)])
    assert project.cli("forget", "raw/wrong.csv") == 0
    assert project.manifest.day == date(2026, 1, 2)
    night(project, third=[("bob", 3)])
    assert project.rows(USERS) == [(1, ["ann"]), (2, ["ann"]), (3, ["bob"])]


def test_an_overwritten_files_good_nights_stay(project):
    night(project, clicks=[("ann", 1)])
    night(project, clicks=[("staging", 2)])
    assert project.cli("forget", "raw/clicks.csv") == 0
    assert project.rows(USERS) == [(1, ["ann"])]


def test_a_file_that_was_never_read_changes_nothing(project, capsys):
    night(project, first=[("ann", 1)])
    assert project.cli("forget", "raw/first.csv", "raw/frist.csv") == 1
    assert "no file called raw/frist.csv" in capsys.readouterr().err
    assert project.manifest.version == 1
