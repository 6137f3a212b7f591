"""One visit in Firefox. Playwright drives only its own build of it, so this goes through Mozilla's Marionette."""

import shutil
import socket

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("needs firefox on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = str(tmp_path / "firefox.log")
    driver = Marionette("127.0.0.1", port, bin=program, headless=True, gecko_log=log, workspace=str(tmp_path))
    try:
        driver.start_session()
        driver.set_window_rect(width=1366, height=1000)
        yield driver
    finally:
        driver.cleanup()


def test_mouse_touch_keyboard_and_back(firefox, troubled):
    def find(selector):
        return Wait(firefox, 15).until(lambda _: firefox.find_elements(By.CSS_SELECTOR, selector))[0]

    def shows(selector, text):
        Wait(firefox, 15).until(lambda _: text in find(selector).text, message=f"{selector} lacks {text}")

    def active(segment):
        [(dau,)] = troubled.rows(f"SELECT arg_max(dau, day) FROM active_users WHERE segment = '{segment}'")
        return f" {dau} people used the app on"

    firefox.navigate((troubled.lake / "exports/report.html").as_uri())
    shows(".alarms", "The last run failed")
    shows(".findings", active("all"))
    find("[data-card=overview-active-users] .chart svg path")
    find("option[value='segment:India']").click()
    shows(".findings", active("India"))

    find("a[data-to=navigation]").click()
    [(views,)] = troubled.rows("SELECT views FROM screens WHERE segment = 'India' AND screen = 'home'")
    home = find(".screen:is([aria-label=home], [aria-label^='home ↻']) .disc")
    firefox.execute_script("document.querySelector('.graph').scrollIntoView({ block: 'center' })")
    for kind in ("mouse", "touch"):
        before = home.rect
        pointer = firefox.actions.sequence("pointer", kind, {"pointerType": kind})
        pointer.pointer_move(0, 0, origin=home).pointer_down().pointer_move(20, 30, origin="pointer")
        pointer.pointer_up().perform()
        assert [home.rect[side] - before[side] for side in "xy"] == pytest.approx([20, 30], abs=2)
    firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"}).click(home).perform()
    shows(".steps", f"home: {views:,} views")
    likeliest = find(".steps button span").text
    find(".steps button").send_keys(Keys.ENTER)
    shows(".steps h4", likeliest)
    find("[name=play]").click()
    shows(".simulated", "(start)")

    firefox.go_back()
    shows(".findings", active("India"))
    firefox.go_back()
    shows(".findings", active("all"))
    assert find("[name=who]").get_property("value") == "all"
