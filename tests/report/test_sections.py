import html
import json
import re
import subprocess
import sys
from collections import Counter
from datetime import timedelta
from itertools import pairwise
from statistics import median

import pytest
from playwright.sync_api import expect

from pulsepath.lake.store import open_store
from pulsepath.report import write_report
from tests.lakes import LAST_DAY, Project
from tests.sandbox import Sandbox

SECTIONS = ["Navigation", "Overview", "Engagement", "Churn", "Goals", "Data quality"]
MARKUP = "<img src=x onerror=alert(1)>{b}'</script>"


def report_of(project, user_id=None):
    return write_report(open_store(project.lake), user_id)


def content(report):
    """What the report says and holds, without its scripts and styles."""
    return html.unescape(report[report.index("<body>") : report.index("</main>")])


def plots(report, title):
    """A chart's plots by name, each as {series: {x: value}}."""
    card = report.split(f"<h3>{title}</h3>")[1].split("</article>")[0]
    chart = json.loads(re.search(r"data-json='(.*?)'", card)[1])
    return {
        plot["name"]: {one["name"]: dict(zip(plot["x"], one["values"], strict=True)) for one in plot["series"]}
        for plot in chart["plots"]
    }


def open_each_section(page):
    for link in page.locator("nav a").all():
        link.click()
        expect(link).to_have_attribute("aria-current", "page")
        yield page.locator("section:visible")


def lake_with(folder, segment_sizes, days=20):
    """Everyone logs in daily."""
    users = [
        (f"person-{segment_number}-{number}", segment)
        for segment_number, (segment, size) in enumerate(segment_sizes.items())
        for number in range(size)
    ]
    first = LAST_DAY - timedelta(days)
    lake = Sandbox(folder, checks=False)
    lake.put("user_segments", [{"user_id": user, "segment": segment, "first_day": first} for user, segment in users])
    logins = [
        {
            "activity": "login",
            "segment": segment,
            "day": first + timedelta(n),
            "gap_days": 1 if n else None,
            "users": size,
        }
        for segment, size in segment_sizes.items()
        for n in range(days + 1)
    ]
    return (
        lake.put("gap_counts", logins).put("user_daily").build("active_users", "lifecycle", "retention", day=LAST_DAY)
    )


@pytest.fixture(scope="module")
def report(sunday):
    return report_of(sunday)


@pytest.fixture(scope="module")
def regular(sunday):
    [(user_id,)] = sunday.rows("""
        SELECT user_id FROM user_lifetimes SEMI JOIN goals USING (user_id)
        WHERE len(curve) > 0 AND lifetime_days > 30 ORDER BY user_id LIMIT 1""")
    return user_id


@pytest.mark.parametrize("width", [1366, 390])
def test_every_section_opens_offline_and_every_chart_is_labelled(open_report, report, width):
    page = open_report(report, width)
    assert page.locator("nav a").all_text_contents() == SECTIONS
    expect(page.locator(".graph")).to_be_visible()
    charts = 0
    for section in open_each_section(page):
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert section.locator(".card.empty").count() == 0
        for chart in section.locator(".chart").all():
            labels = chart.get_attribute("aria-label").split(" by ")
            assert set(labels) <= set(chart.locator("svg text").all_text_contents())
            charts += 1
    assert charts >= 16


def test_what_changed_is_what_the_events_say(sunday, report):
    logins = sunday.rows("SELECT DISTINCT user_id, day FROM events ORDER BY day DESC")
    weeks_ago = [(user, (LAST_DAY - day).days // 7) for user, day in logins]
    active, new = Counter(week for _, week in set(weeks_ago)), Counter(dict(weeks_ago).values())
    assert re.search(f"{active[0]} people used the app in the 7 days to 1 March 2026, [^.]*from {active[1]} ", report)
    assert re.search(f"{new[0]} people came for the first time, [^.]*from {new[1]} ", report)


def test_the_gap_charts_match_gaps_counted_from_the_events(sunday, report):
    logins = sunday.rows(f"SELECT DISTINCT user_id, day FROM events WHERE day < '{LAST_DAY}' ORDER BY ALL")
    gaps = [(later - day).days for (user, day), (same, later) in pairwise(logins) if user == same]
    ecdf = plots(report, "How unusual is a silence? (ECDF)")["Largest segments"]["Everyone"]
    assert ecdf == pytest.approx({days: sum(gap <= days for gap in gaps) / len(gaps) for days in ecdf}, abs=1e-4)
    bars = plots(report, "Days between logins")["Everyone"]["Share of gaps"]
    assert bars["2"] == pytest.approx(gaps.count(2) / len(gaps), abs=1e-4)
    assert sum(bars.values()) == pytest.approx(1, abs=2e-3)


def test_the_survival_chart_is_the_published_curve(sunday, report):
    curve = sunday.rows("SELECT lifetime_days, survival FROM survival_curves WHERE segment = 'all'")
    drawn = plots(report, "How long people stay (Kaplan-Meier)")["Largest segments"]["Everyone"]
    assert len(drawn) > 50
    assert drawn == pytest.approx({day: min(s for when, s in curve if when <= day) for day in drawn}, abs=1e-4)


def test_progress_shows_only_weeks_with_ten_people(sunday, report):
    weeks = sunday.rows("""
        SELECT programme_week, list(met_minutes) FROM activity_weekly
        WHERE finished AND met_minutes IS NOT NULL AND programme_week IS NOT NULL GROUP BY ALL""")
    expected = {week: round(median(minutes)) for week, minutes in weeks if len(minutes) >= 10}
    assert 0 < len(expected) < len(weeks)
    assert plots(report, "Progress towards 600")[""]["Median exercise"] == expected


def test_the_report_holds_no_id_and_no_file_name(sunday, report):
    secrets = sunday.rows("""
        SELECT user_id FROM users UNION SELECT user_id FROM user_segments UNION SELECT session_id::VARCHAR FROM sessions
        UNION SELECT device_id FROM heart_rate UNION SELECT parse_filename(file) FROM source_files""")
    assert len(secrets) > 1000
    assert not {secret for (secret,) in secrets} & set(re.findall(r"[\w.-]+", content(report)))
    assert "raw/" not in content(report)


@pytest.mark.parametrize(
    ("sizes", "shown"),
    [
        ({"big": 30, "mid": 12, "tiny": 5, "wee": 5}, ["big", "mid"]),
        ({"big": 30, "mid": 12, "tiny": 1}, ["big"]),  # everyone, less big and mid, would be one person
        ({"big": 30, "tiny": 1}, []),
        ({f"s{number:03}": 10 for number in range(300)}, [f"s{number:03}" for number in range(20)]),
    ],
)
def test_small_segments_are_neither_shown_nor_left_to_subtraction(tmp_path, sizes, shown):
    report = write_report(lake_with(tmp_path, sizes).store)
    assert list(plots(report, "Active users")) == ["Everyone", *shown]
    assert not (sizes.keys() - shown) & set(re.findall(r"\w+", content(report)))


def test_a_segments_name_stays_text_in_menus_legends_and_tooltips(open_report, tmp_path):
    lake = lake_with(tmp_path, {MARKUP: 12, "plain": 10})
    cohorts = [
        {"period": "week", "segment": segment, "cohort_start": LAST_DAY, "periods_since": week, "complete": True}
        | {"cohort_users": 12, "active_users": 6}
        for segment in ("all", MARKUP, "plain")
        for week in (1, 2)
    ]
    page = open_report(write_report(lake.put("retention", cohorts).build(day=LAST_DAY).store))
    card = page.locator("article").filter(has=page.get_by_role("heading", name="Retention", exact=True))
    card.get_by_role("combobox").select_option(label=MARKUP)
    assert card.locator(".legend span").all_text_contents() == ["Everyone", MARKUP]
    card.locator(".chart").hover()
    expect(card.locator(".chart")).to_contain_text(f"{MARKUP}50%")
    assert page.locator("img").count() == 0


def test_a_persons_page_has_their_own_figures_and_no_one_else(open_report, sunday, regular):
    report = report_of(sunday, regular)
    assert set(re.findall(r"\bu\d{6}\b", content(report))) == {regular}
    scores = sunday.rows(f"SELECT day::VARCHAR, engagement_score FROM engagement WHERE user_id = '{regular}'")
    assert plots(report, "Engagement score over time")[""]["Engagement score"] == pytest.approx(dict(scores), abs=1e-4)
    [(days, curve)] = sunday.rows(f"SELECT curve_days, curve FROM user_lifetimes WHERE user_id = '{regular}'")
    assert plots(report, "Survival curve")[""]["This person"] == pytest.approx(
        dict(zip(days, curve, strict=True)), abs=1e-4
    )
    assert max(plots(report, "Their rhythm (ECDF)")[""]["This person"].values()) == 1
    text = " ".join(section.inner_text() for section in open_each_section(open_report(report, 390)))
    for (reason,) in sunday.rows(f"SELECT reason FROM goals WHERE user_id = '{regular}'"):
        assert reason in text


def test_a_person_who_came_once_and_left_has_a_page_that_says_so(sunday):
    [(user_id,)] = sunday.rows("""
        SELECT min(user_id) FROM user_lifetimes ANTI JOIN activity_weekly USING (user_id)
        WHERE churned AND lifetime_days = 0""")
    page = content(report_of(sunday, user_id))
    assert "no earlier gap" in page and "nothing to forecast" in page and "no exercise data" in page


@pytest.mark.parametrize("user_id", ["nobody", "", "x' OR '1' = '1"])
def test_an_unknown_user_is_refused(sunday, capsys, user_id):
    assert sunday.cli("report", "--user", user_id) == 2
    assert "no user in the published tables has that id" in capsys.readouterr().err


def test_after_an_erasure_the_report_stands_and_the_person_has_no_page(sunday, regular, tmp_path):
    project = sunday.copy(tmp_path / "app")
    assert project.cli("erase", regular) == 0
    assert plots(report_of(project), "What the models go by")
    assert project.cli("report", "--user", regular) == 2


def test_a_run_that_stopped_early_is_called_out(saturday, tmp_path):
    project = saturday.copy(tmp_path / "app").deliver(LAST_DAY).run("--date", LAST_DAY, "--until", "ingest")
    report = report_of(project)
    assert "figures for navigation, engagement, churn and goals are still those of 28 February 2026" in report
    assert "in the 7 days to 28 February 2026" in report


def test_after_ingest_alone_each_section_says_what_it_waits_for(tmp_path):
    project = Project.of_clicks(tmp_path)
    project.clicks("clicks_of_ann.csv", "ann,2026-03-01 10:00,home", "undefined,2026-03-01 10:01,home")
    report = content(report_of(project.run("--until", "ingest")))
    for step in ("engagement", "churn", "goals"):
        assert f"No run has got as far as the {step} step" in report
    assert "no user id</td>" in report and "_ann" not in report
    assert "No run has got as far" in report_of(project, "ann")


def test_after_a_failed_first_run_it_says_so_without_the_files_name(open_report, tmp_path):
    project = Project.of_clicks(tmp_path)
    (tmp_path / "raw" / "patient_8877.csv").write_text("who,when\nann,2026-03-01\n")
    assert project.cli("run") == 1
    assert "patient_8877" in project.rows("SELECT error FROM runs")[0][0]
    report = report_of(project)
    assert "8877" not in content(report)
    page = open_report(report)
    expect(page.get_by_role("alert")).to_contain_text("The latest run failed at the ingest step")
    expect(page.get_by_role("heading", name="Step times")).to_be_visible()


def test_one_persons_heart_rate_reaches_their_page_and_not_the_report(tmp_path):
    samples = [f"ann,2026-02-18 10:{minute:02},125" for minute in range(37)] + ["ann,2026-03-01 10:00,60"]
    (tmp_path / "pulse.csv").write_text("\n".join(["user_id,timestamp,bpm", *samples]) + "\n")
    (tmp_path / "users.csv").write_text("user_id,age\nann,40\n")
    sources = {"heart_rate": "pulse.csv", "users": "users.csv"}
    config = "".join(f'[[sources]]\nkind = "{kind}"\npath = "{path}"\n' for kind, path in sources.items())
    (tmp_path / "pulsepath.toml").write_text(config)
    project = Project(tmp_path).run()
    report = content(report_of(project))
    assert "The churn step was skipped: the sources hold no events." in report
    assert "Fewer than 10 people have exercise data" in report and "MET" not in report
    assert plots(report_of(project, "ann"), "Exercise against the goal")[""]["Exercise"]["2026-02-16"] == 4 * 37


def test_writing_it_imports_nothing_heavy(sunday):
    script = """
import sys
from pulsepath.lake.store import open_store
from pulsepath.report import write_report
write_report(open_store(sys.argv[1]))
print(*{"pandas", "sklearn", "numba", "great_expectations", "panel"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script, sunday.lake], text=True).strip() == ""


def test_a_week_in_which_every_goal_is_a_first_one(tmp_path):
    days = [f"user{number},2026-03-01,30,0" for number in range(10)]
    (tmp_path / "days.csv").write_text("\n".join(["user_id,day,moderate_minutes,vigorous_minutes", *days]) + "\n")
    (tmp_path / "pulsepath.toml").write_text('[[sources]]\nkind = "activity"\npath = "days.csv"\n')
    assert "0 higher than before, 0 lower, 0 unchanged and 10 their first" in content(
        report_of(Project(tmp_path).run())
    )
