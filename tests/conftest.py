import os
from datetime import timedelta
from pathlib import Path

import pytest

from pulsepath.demo import write_app
from tests.lakes import LAST_DAY, Project
from tests.servers import postgres, webhook  # noqa: F401

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def small_app(tmp_path_factory):
    """A small synthetic app with no lake yet. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("small") / "app"
    write_app(folder, users=500, days=200, last_day=LAST_DAY, daily_files=5)
    return Project(folder).configure(
        bottom="[churn]\ntrees = 5\nmax_training_rows = 3000\n[navigation.clusters]\nn_clusters = 3"
    )


@pytest.fixture(scope="session")
def saturday(small_app, tmp_path_factory):
    """The small app, published up to the day before its last, whose files are held back."""
    day = LAST_DAY - timedelta(days=1)
    return small_app.copy(tmp_path_factory.mktemp("saturday") / "app").hold_back(day).run("--date", day)


@pytest.fixture(scope="session")
def sunday(saturday, tmp_path_factory):
    """The same, one night later."""
    return saturday.copy(tmp_path_factory.mktemp("sunday") / "app").deliver(LAST_DAY).run("--date", LAST_DAY)


def pytest_collection_modifyitems(items):
    """The folders of long tests go first, so that no worker is left with one at the end."""
    slow = ("whole_chain", "airflow", "engine", "operations", "outputs", "lake")
    items.sort(key=lambda item: item.path.parent.name not in slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip in CI: {report.longrepr}"
    return report
