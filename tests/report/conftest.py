import shutil
from datetime import timedelta

import pytest
from playwright.sync_api import sync_playwright

from tests.lakes import LAST_DAY
from tests.navigation.lakes import lake_of, segment_rows, session_rows


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens a page's HTML from a file. The test fails on any console error or any request but for that file."""
    file, problems = tmp_path / "report.html", []
    with browser.new_context(offline=True, has_touch=True) as context:
        context.set_default_timeout(15_000)
        context.on("console", lambda message: message.type == "error" and problems.append(message.text))
        context.on("weberror", lambda error: problems.append(error.error.message))
        context.on("request", lambda request: request.url.startswith(file.as_uri()) or problems.append(request.url))

        def open_html(html, address="", width=1366, now=None):
            file.write_text(html, encoding="utf-8")
            page = context.new_page()
            page.set_viewport_size({"width": width, "height": 900})
            if now:
                page.clock.set_fixed_time(now)
            page.goto(file.as_uri() + address)
            return page

        yield open_html
    assert not problems


@pytest.fixture(scope="package")
def troubled(sunday, tmp_path_factory):
    """The small app, which has had an outage, with two weeks of nights filled in and then a run that failed."""
    project = sunday.copy(tmp_path_factory.mktemp("troubled") / "app")
    assert project.cli("backfill", "--from", LAST_DAY - timedelta(14), "--to", LAST_DAY) == 0
    (project.folder / "raw/clicks/patient_8877.csv").write_text("who,when\nann,2026-03-01\n")
    assert project.cli("run") == 1
    return project


@pytest.fixture(scope="package")
def nightly_report(troubled):
    return (troubled.lake / "exports/report.html").read_text()


@pytest.fixture(scope="package")
def three_paths(tmp_path_factory):
    """Of 80 people's sessions, 48 go home-track, 20 home-team and 12 team-home. Riders take only the first."""
    paths = [["home", "track"]] * 48 + [["home", "team"]] * 20 + [["team", "home"]] * 12
    segments = segment_rows(lambda user: "riders" if user < 30 else "fans", n_users=80)
    sessions = session_rows(paths, n_users=80)
    return lake_of(tmp_path_factory.mktemp("lake"), sessions, "[navigation.clusters]\nn_clusters = 2", segments)
