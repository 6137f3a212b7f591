from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from pulsepath.report import explorer, write_report
from pulsepath.report.labels import WIDTH, labels
from pulsepath.report.layout import CELL_WIDTH, lay_out
from tests.navigation.lakes import lake_of, segment_rows, session_rows
from tests.report.pages import MARKUP, body

ALL_IN_VIEW = """() => {
    const frame = document.querySelector(".graph").getBoundingClientRect();
    return [...document.querySelectorAll(".screen:not([hidden])")].map((screen) => screen.getBoundingClientRect())
        .every(({ left, right, top, bottom }) =>
            left >= frame.left && right <= frame.right && top >= frame.top && bottom <= frame.bottom);
}"""
NEAREST_MISS = """() => {
    const discs = [...document.querySelectorAll(".screen:not([hidden])")].map((screen) => {
        const { e, f } = screen.transform.baseVal[0].matrix;
        const [name] = screen.ariaLabel.split(" ↻");
        return { name, x: e, y: f, radius: screen.querySelector(".disc").r.baseVal.value };
    });
    return Math.min(...[...document.querySelectorAll(".arrow .line")].map((line) => {
        const ends = line.parentElement.dataset.figures.split(": ")[0].split(" → ");
        const points = line.getAttribute("d").slice(1).split("L").map((point) => point.split(" ").map(Number));
        return Math.min(...discs.filter(({ name }) => !ends.includes(name)).map(({ x, y, radius }) =>
            Math.min(...points.map(([px, py]) => Math.hypot(px - x, py - y) - radius))));
    }));
}"""


@pytest.fixture(scope="module")
def report(three_paths):
    return write_report(three_paths.store)


@pytest.fixture
def page(open_page, report):
    return open_page(report, "#navigation")


def screen(page, name):
    graph = page.locator(".graph")
    return graph.get_by_role("button", name=name, exact=True).or_(graph.get_by_role("button", name=f"{name} ↻"))


def centre(page, name):
    box = screen(page, name).locator(".disc").bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def empty_spot(page):
    box = page.locator(".graph").bounding_box()
    return np.array([box["x"] + 12, box["y"] + 60])


def arrows(page):
    return sorted(page.locator(".chance").all_text_contents())


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def picture(page):
    return page.locator(".graph").evaluate(
        "graph => [...graph.querySelectorAll('*')].map(e => e.cloneNode().outerHTML)"
    )


def test_with_a_mouse_only_a_drag_moves_a_screen_and_reset_undoes_everything(page):
    page.locator(".graph").scroll_into_view_if_needed()
    opening, team = picture(page), centre(page, "team")
    corner = empty_spot(page)
    for place in (corner, team, corner):
        page.mouse.click(*place)
    assert centre(page, "team") == pytest.approx(team)

    page.mouse.move(*team)
    assert page.locator(".arrow.faded").count() == 4  # the arrows that do not touch team
    page.mouse.down()
    page.mouse.move(*(team + np.array([60, 40])), steps=4)
    page.mouse.up()
    page.mouse.click(*corner)
    assert centre(page, "team") - team == pytest.approx([60, 40], abs=1)
    assert page.locator(".faded").count() == 0

    assert len(arrows(page)) == 8
    page.get_by_role("slider", name="Chance of at least").fill("60")
    assert arrows(page) == ["100%", "60%", "63%", "85%"]
    page.get_by_role("checkbox", name="team").uncheck()
    assert arrows(page) == ["100%", "60%", "85%"]
    page.get_by_role("slider", name="Busiest arrows").fill("1")
    assert arrows(page) == ["85%"]
    for name in ("Zoom in", "Simulate sessions"):
        press(page, name)
    screen(page, "home").press("Enter")
    press(page, "Reset")
    assert picture(page) == opening
    assert page.url.endswith("#navigation")


def test_by_touch_it_fits_pans_zooms_and_gives_figures_without_scrolling_the_page(open_page, report):
    page = open_page(report, "#navigation", width=390)
    page.locator(".graph").scroll_into_view_if_needed()
    session, scrolled = page.context.new_cdp_session(page), page.evaluate("scrollY")

    def swipe(*fingers):
        for kind, share in [("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1)]:
            points = [dict(zip("xy", start + share * np.array(by), strict=True)) for start, by in fingers]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.wait_for_timeout(150)  # Lifted in motion, it would be a fling, and the next tap would only stop that.
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    assert page.evaluate(ALL_IN_VIEW)
    home, team = centre(page, "home"), centre(page, "team")
    page.touchscreen.tap(*home)
    expect(page.locator(".tip")).to_have_text("home: 80 views")
    expect(page.locator(".steps li")).to_have_text(["track60%48", "team25%20", "(exit)15%12"])
    swipe((home, (0, -50)))
    assert centre(page, "home") - home == pytest.approx([0, -50], abs=1)
    corner = empty_spot(page)
    swipe((corner, (20, 70)))
    assert centre(page, "team") - team == pytest.approx([20, 70], abs=1)
    apart = np.linalg.norm(centre(page, "home") - centre(page, "team"))
    swipe((corner, (0, 0)), (corner + 50, (50, 50)))
    assert np.linalg.norm(centre(page, "home") - centre(page, "team")) == pytest.approx(2 * apart, rel=0.02)
    assert page.evaluate("scrollY") == scrolled and page.locator(".faded").count() == 0
    assert not page.evaluate(ALL_IN_VIEW)
    page.get_by_role("button", name="Fit").tap()
    page.wait_for_function(ALL_IN_VIEW)


def test_by_keyboard_a_path_can_be_followed_step_by_step(page):
    page.get_by_role("button", name="Reset").focus()
    for key in ("Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".steps h4")).to_have_text("home: 80 views")
    page.locator(".steps button").first.press("Enter")
    expect(page.locator(".steps li")).to_have_text(["(exit)100%48"])
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".steps h4")).to_have_text("(exit): 80 sessions")


def test_a_simulation_walks_the_chosen_chain_and_can_be_paused_resumed_and_restarted(page):
    page.get_by_label("Breakdown").select_option(label="riders")
    assert arrows(page) == ["100%"] * 3
    session = page.locator(".simulated .path").last.locator("span")
    press(page, "Simulate sessions")
    session.nth(1).wait_for()
    press(page, "Pause")
    so_far = page.locator(".simulated").inner_text()
    page.wait_for_timeout(700)
    assert page.locator(".simulated").inner_text() == so_far
    expect(page.locator(".walker")).to_be_in_viewport()
    expect(page.locator(".simulated")).to_be_in_viewport()
    press(page, "Resume")
    expect(session).to_have_text(["(start)", "home", "track", "(exit)"])
    first = page.evaluate(
        "document.querySelector('[name=restart]').click(), document.querySelector('.simulated').textContent"
    )
    assert first == "(start)"


def test_a_group_and_a_type_combine_and_survive_back(page, three_paths):
    counts = """
        SELECT segment, cluster_id, count(*) FROM session_clusters JOIN user_segments USING (user_id)
        GROUP BY ALL ORDER BY ALL"""
    visited = three_paths.rows(counts)
    assert len(visited) == 3
    for segment, cluster_id, sessions in visited:
        page.get_by_label("Breakdown").select_option(label=segment)
        page.locator("[name=type]").select_option(str(cluster_id))
        expect(page.locator(".shown")).to_contain_text(f"From {sessions} sessions")
    assert page.locator(".types .path").all_text_contents() == ["100%hometrack"]
    while "fans" not in page.url:
        page.go_back()
    expect(page.get_by_label("Breakdown")).to_have_value("segment:fans")
    expect(page.locator("[name=type]")).to_have_value(str(visited[1][1]))
    expect(page.locator(".shown")).to_contain_text(f"From {visited[1][2]} sessions")


def test_in_the_demo_every_arrow_has_a_figure_avoids_other_screens_and_is_among_the_busiest(
    open_page, nightly_report, troubled
):
    page = open_page(nightly_report, "#navigation")
    assert page.locator(".chance").count() == page.locator(".arrow").count() > 20
    assert page.evaluate(NEAREST_MISS) > 3
    page.get_by_role("button", name="Show in the graph").first.click()
    shown = page.locator(".arrow").evaluate_all(
        "arrows => arrows.map(a => +a.dataset.figures.match(/([\\d,]+) of/)[1].replace(',', ''))"
    )
    busiest = troubled.rows(f"""
        SELECT n FROM cluster_transitions WHERE cluster_id = {page.locator("[name=type]").input_value()}
            AND to_screen NOT IN (from_screen, '(exit)') AND probability >= 0.05 ORDER BY n DESC LIMIT {len(shown)}""")
    assert sorted(shown, reverse=True) == [n for (n,) in busiest]
    page.get_by_role("slider", name="Chance of at least").fill("0")
    page.get_by_role("slider", name="Busiest arrows").fill("150")
    assert page.evaluate(NEAREST_MISS) > 3


def test_markup_in_names_stays_text(open_page, tmp_path):
    names = [MARKUP, "'\"><b>", "{a|b} {c}", "__proto__"]
    segments = segment_rows(lambda user: MARKUP if user < 20 else "plain")
    page = open_page(
        write_report(lake_of(tmp_path, session_rows([names] * 40), segments=segments).store), "#navigation"
    )
    page.get_by_label("Breakdown").select_option(label=MARKUP)
    for name in names:
        screen(page, name).press("Enter")
        expect(page.locator(".steps h4")).to_have_text(f"{name}: 20 views")
    expect(page.locator("img")).to_have_count(0)


def test_labels_of_a_large_app_do_not_overlap_and_a_phone_needs_no_wider_page(open_page, tmp_path):
    paths = [[f"lesson-{i + step}" for step in range(4)] for i, _ in product(range(150), range(10))]
    page = open_page(write_report(lake_of(tmp_path, session_rows(paths)).store), "#navigation", width=390)
    boxes = page.locator(".screen[aria-label^=lesson] .name").evaluate_all(
        "ts => ts.map(t => t.getBoundingClientRect())"
    )
    assert len(boxes) == 120
    assert all(
        a["right"] < b["left"] or b["right"] < a["left"] or a["bottom"] < b["top"] or b["bottom"] < a["top"]
        for a, b in combinations(boxes, 2)
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate(ALL_IN_VIEW)


def test_a_chain_cut_down_to_size_keeps_its_true_totals(three_paths, report, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_STEPS", 1)
    whole, cut = (body(page, "navigation-graph")["chains"][0] for page in (report, write_report(three_paths.store)))
    assert cut["visits"] == whole["visits"] == [80, 80, 48, 32, 80]
    assert len(cut["counts"]) < len(whole["counts"])


def test_the_layout_puts_consecutive_screens_side_by_side():
    order = np.r_[0, 1 + np.random.default_rng(0).permutation(76), 77]
    counts = np.zeros((78, 78))
    counts[order[:-1], order[1:]] = 1
    lengths = np.linalg.norm(np.diff(lay_out(counts)[order[1:-1]], axis=0), axis=1)
    assert (lengths < 1.3 * CELL_WIDTH).mean() > 0.8


def test_names_that_start_and_end_alike_show_where_they_differ():
    topics = ["sleep", "stress", "diet"]
    shown = labels([f"programme/module/lessons/{topic}/introduction/video_player" for topic in topics])
    assert all(topic in label for topic, label in zip(topics, shown, strict=True))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["a" * 14, "b", "/", "c" * 5]), min_size=1).map("".join), unique=True))
def test_no_two_labels_are_alike_and_each_is_short(names):
    shown = labels(names)
    assert len(set(shown)) == len(names)
    assert all(len(line) <= WIDTH + 1 for label in shown for line in label.split("\n"))
