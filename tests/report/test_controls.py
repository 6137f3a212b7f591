"""The shareable report in a browser, on a lake with many nights, an outage and a failed run."""

from datetime import datetime, timedelta

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.lakes import LAST_DAY
from tests.report.pages import body, card, csv_rows, downloaded, drawn, each_section, report_of, shown_rows

GROUPS = [("segment", "India"), ("platform", "android"), ("segment, platform", "Belgium, ios")]


def assert_overview_is_the_tables(page, lake, breakdown, segment, first="2000-01-01", last=LAST_DAY):
    group = f"breakdown = '{breakdown}' AND segment = '{segment}'"
    active = lake.rows(f"""
        SELECT if(observed, dau, NULL), dau, wau, mau FROM active_users
        WHERE {group} AND day BETWEEN '{first}' AND '{last}' ORDER BY day""")
    expect(page.get_by_label("Breakdown")).to_have_value("all" if segment == "all" else f"{breakdown}:{segment}")
    assert drawn(page, "overview-active-users")["On the day"] == [row[0] for row in active]
    tiles = card(page, "overview-tiles").locator("dd").evaluate_all("tiles => tiles.map(t => t.firstChild.data)")
    assert tiles == [f"{n:,}" for n in active[-1][1:]]
    cohorts = lake.rows(f"""
        SELECT DISTINCT cohort_start::VARCHAR, cohort_users::VARCHAR FROM retention
        WHERE {group} AND period = 'week' AND complete AND NOT before_log AND periods_since > 0 AND cohort_users >= 10
            AND cohort_start BETWEEN '{first}' AND '{last}' ORDER BY 1 DESC""")
    shown = shown_rows(page, "overview-cohorts") if card(page, "overview-cohorts").locator("table").is_visible() else []
    assert [tuple(row[:2]) for row in shown] == cohorts
    funnel = lake.rows(f"SELECT conversion FROM funnels WHERE {group} ORDER BY step")
    _, *rows = csv_rows(downloaded(page, card(page, "overview-funnel").get_by_role("button")))
    assert [float(share) for _, share in rows] == pytest.approx([share for (share,) in funnel], abs=1e-4)


def test_the_cards_are_the_tables_after_each_change_of_control_and_after_back(open_page, nightly_report, troubled):
    page = open_page(nightly_report)
    expect(page.get_by_role("heading", name="The latest day", exact=True)).to_be_visible()
    assert_overview_is_the_tables(page, troubled, "all", "all")
    for breakdown, segment in GROUPS:
        page.get_by_label("Breakdown").select_option(label=segment)
        assert_overview_is_the_tables(page, troubled, breakdown, segment)
    page.get_by_label("Dates").select_option(label="Last 90 days")
    assert_overview_is_the_tables(page, troubled, *GROUPS[2], LAST_DAY - timedelta(89))
    expect(card(page, "overview-funnel")).to_contain_text("For Belgium, ios. This does not follow the dates chosen.")
    page.get_by_label("To", exact=True).fill("2026-01-31")
    page.get_by_label("Breakdown").press("Home")
    page.get_by_label("Breakdown").select_option(label="India")
    view = (troubled, *GROUPS[0], LAST_DAY - timedelta(89), "2026-01-31")
    assert_overview_is_the_tables(page, *view)

    page.get_by_role("link", name="Navigation").tap()
    screens = "SELECT screen, views FROM screens WHERE breakdown = 'segment' AND segment = 'India'"
    assert {row[0]: row[1] for row in shown_rows(page, "navigation-screens")} == {
        screen: f"{views:,}" for screen, views in troubled.rows(screens)
    }
    [(sessions,)] = troubled.rows(
        "SELECT count(*) FROM sessions JOIN user_segments USING (user_id) WHERE segment = 'India'"
    )
    expect(card(page, "navigation-tiles").locator("dd").first).to_have_text(f"{sessions:,}")
    expect(card(page, "navigation-orders")).to_contain_text("For everyone: this cannot be broken down.")
    page.go_back()
    assert_overview_is_the_tables(page, *view)
    page.goto("about:blank")
    page.go_back()
    assert_overview_is_the_tables(page, *view)
    page.go_back()
    assert_overview_is_the_tables(page, troubled, "all", "all", *view[3:])


def test_an_outage_is_a_gap_and_a_download_has_the_figures_in_view(open_page, nightly_report, troubled):
    start = LAST_DAY - timedelta(145)
    page = open_page(
        nightly_report, f"#overview?who=platform:android&from={start - timedelta(1)}&to={start + timedelta(5)}"
    )
    heading, *rows = csv_rows(downloaded(page, card(page, "overview-active-users").get_by_role("button")))
    assert heading == ["Day", "In 30 days", "In 7 days", "On the day"]
    assert [bool(row[3]) for row in rows] == [True, *[False] * 5, True]
    page.get_by_role("link", name="Data quality").click()
    assert [str(start), "Platform: android"] in [[row[0], row[3]] for row in shown_rows(page, "data-quality-outages")]


def test_an_address_that_makes_no_sense_gives_everyone_and_says_so(open_page, nightly_report):
    page = open_page(nightly_report, "#nowhere?who=segment:Mars&from=soon&to=2026-13-45")
    expect(page.get_by_text("The address names a group that is not in this file.")).to_be_visible()
    expect(page.get_by_label("Breakdown")).to_have_value("all")
    expect(card(page, "overview-active-users").locator("svg")).to_be_visible()


def test_a_failed_run_rewrites_the_report_with_the_alarm_of_status(open_page, nightly_report, troubled, capsys):
    assert troubled.cli("status") == 1
    assert "(at the ingest step)" in capsys.readouterr().out
    page = open_page(nightly_report)
    expect(page.get_by_role("alert")).to_contain_text("The last run failed at the ingest step.")
    assert body(nightly_report, "data-quality-sources")["rows"][0][:2] == ["events", "overdue"]
    expect(page.locator("header")).to_contain_text("Written 20")


def test_a_file_that_no_run_rewrites_notices_its_own_age(open_page, sunday):
    report = report_of(sunday)
    expect(open_page(report, now=datetime.fromisoformat("2026-03-03 23:59Z")).locator(".alarms")).to_be_hidden()
    late = open_page(report, now=datetime.fromisoformat("2026-03-04 00:01Z"))
    expect(late.get_by_role("alert")).to_contain_text("These figures are 3 days old")


@pytest.mark.parametrize(("width", "name"), [(1366, "report.html"), (390, "report.html"), (390, "users/today.html")])
def test_every_card_shows_something_or_says_why_and_is_accessible(open_page, troubled, width, name):
    page = open_page((troubled.lake / "exports" / name).read_text(), width=width)
    for section in each_section(page):
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        blank = """section => [...section.querySelectorAll("[data-card]")]
            .filter((card) => !card.querySelector(".body").innerText.trim() && !card.querySelector(".empty").innerText)
            .map((card) => card.dataset.card)"""
        assert section.evaluate(blank) == []
        assert "(s)" not in section.inner_text()
    if width == 390:
        # All at once, which is several times quicker. The table of checks is long, and like any other.
        page.evaluate("document.querySelectorAll('section').forEach((section) => (section.hidden = false))")
        found = Axe().run(page, context={"exclude": ["tbody tr:nth-child(n + 6)"]}).response["violations"]
        assert [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")] == []
