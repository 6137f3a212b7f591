import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a report's HTML from a file. The test fails on any console error or any request but for that file."""
    file, problems = tmp_path / "report.html", []
    with browser.new_context(offline=True) as context:
        context.on("console", lambda message: message.type == "error" and problems.append(message.text))
        context.on("weberror", lambda error: problems.append(error.error.message))
        context.on("request", lambda request: request.url.startswith(file.as_uri()) or problems.append(request.url))

        def open_html(html, width=1366, height=900):
            file.write_text(html, encoding="utf-8")
            page = context.new_page()
            page.set_viewport_size({"width": width, "height": height})
            page.goto(file.as_uri())
            return page

        yield open_html
    assert not problems
