import re
from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect

from pulsepath.report import write_report
from pulsepath.report.layout import lay_out
from tests.navigation.lakes import lake_of, segment_rows, session_rows

# Of 20 sessions, 12 go home-track, 5 home-team and 3 team-home.
PATHS = [["home", "track"]] * 12 + [["home", "team"]] * 5 + [["team", "home"]] * 3


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    segments = segment_rows(lambda user: "riders" if user < 12 else "fans")
    config = "[navigation.clusters]\nn_clusters = 2"
    return lake_of(tmp_path_factory.mktemp("lake"), session_rows(PATHS), config, segments)


@pytest.fixture
def page(open_report, lake):
    return open_report(write_report(lake.store))


def label(page, screen):
    return page.locator(".graph text").get_by_text(screen, exact=True)


def arrow_labels(page):
    return sorted(page.locator(".graph text").get_by_text(re.compile(r"^\d+%$")).all_text_contents())


def test_a_dragged_screen_stays_where_it_was_put_until_reset(page):
    before = label(page, "team").bounding_box()
    x, y = before["x"] + before["width"] / 2, before["y"] - 15
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y + 40, steps=4)
    page.mouse.up()
    page.get_by_role("slider").fill("20")
    after = label(page, "team").bounding_box()
    assert (after["x"] - before["x"], after["y"] - before["y"]) == pytest.approx((60, 40), abs=2)
    page.get_by_role("button", name="Reset layout").click()
    assert label(page, "team").bounding_box() == pytest.approx(before, abs=2)


def test_the_slider_hides_unlikely_steps(page):
    assert len(arrow_labels(page)) == 8
    page.get_by_role("slider").fill("60")
    assert arrow_labels(page) == ["100%", "60%", "63%", "85%"]


def test_a_screen_switches_off_with_its_steps_and_on_again(page):
    page.get_by_role("checkbox", name="team").uncheck()
    expect(label(page, "team")).to_have_count(0)
    assert arrow_labels(page) == ["100%", "15%", "60%", "85%"]
    page.get_by_role("checkbox", name="team").check()
    expect(label(page, "team")).to_be_visible()


def test_a_simulation_walks_the_chosen_segments_chain(page):
    page.get_by_role("combobox").select_option(label="riders")
    assert arrow_labels(page) == ["100%"] * 3
    page.get_by_role("button", name="Simulate sessions").click()
    expect(page.locator(".walker")).to_be_visible()
    expect(page.locator(".simulated .path").last.locator("span")).to_have_text(["(start)", "home", "track", "(exit)"])
    page.get_by_role("button", name="Stop simulating").click()
    expect(page.locator(".walker")).to_be_hidden()


def test_each_type_shows_its_sessions_and_its_chain(page, lake):
    rows = page.locator(".cells div").evaluate_all("rows => rows.map(row => [...row.children].map(cell => cell.title))")
    assert sorted(rows) == sorted(PATHS)
    [(largest,)] = lake.rows("SELECT max(n_sessions) FROM clusters")
    page.get_by_role("button", name="Show in the graph").first.click()
    expect(page.locator(".shown")).to_contain_text(f"from {largest} sessions")


def test_markup_in_names_stays_text(open_report, tmp_path):
    names = ["</script><img src=x>", "'\"><b>", "{a|b} {c}", "__proto__"]
    lake = lake_of(tmp_path / "lake", session_rows([names] * 3), segments=segment_rows(lambda user: names[0]))
    page = open_report(write_report(lake.store))
    for name in names:
        box = label(page, name).bounding_box()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] - 15)
        expect(page.locator(".graph")).to_contain_text(f"{name}3 views")
    expect(page.locator("img")).to_have_count(0)


def test_labels_of_a_large_app_do_not_overlap_and_a_phone_needs_no_wider_page(open_report, tmp_path):
    paths = [[f"lesson/{i + step}" for step in range(4)] for i in range(150)]
    page = open_report(write_report(lake_of(tmp_path / "lake", session_rows(paths)).store), width=390)
    boxes = (
        page.locator(".graph text").get_by_text("lesson/").evaluate_all("ts => ts.map(t => t.getBoundingClientRect())")
    )
    assert len(boxes) == 120
    assert all(abs(a["x"] - b["x"]) > 70 or abs(a["y"] - b["y"]) > 20 for a, b in combinations(boxes, 2))
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_layout_puts_consecutive_screens_side_by_side():
    order = np.r_[0, 1 + np.random.default_rng(0).permutation(76), 77]
    counts = np.zeros((78, 78))
    counts[order[:-1], order[1:]] = 1
    layout = lay_out(counts)
    lengths = np.linalg.norm(np.diff(layout.positions[order[1:-1]] * [layout.min_width, layout.height], axis=0), axis=1)
    assert (lengths < 110).mean() > 0.8


def test_the_report_holds_no_user_or_session_id(lake):
    assert not re.search(r"user-\d|00000000-0000", write_report(lake.store))


def test_a_users_page_shows_their_profile(open_report, lake):
    expect(open_report(write_report(lake.store, "user-3")).get_by_role("row", name="100%")).to_contain_text("track")


def test_without_screens_the_section_says_why(open_report, tmp_path):
    page = open_report(write_report(lake_of(tmp_path / "lake", session_rows([[]])).store))
    expect(page.get_by_text("There are no screen views to show")).to_be_visible()
