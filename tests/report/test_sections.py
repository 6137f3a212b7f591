"""What the shareable report says, against figures worked out from the events."""

import re
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from statistics import median

import pytest

from pulsepath.report import write_report
from pulsepath.report.wording import chance
from tests.lake.test_upgrade import unpacked
from tests.lakes import LAST_DAY, Project
from tests.report.pages import body, content, report_of, series
from tests.sandbox import Sandbox


def said(report, card, topic, who="all"):
    [found] = [found for found in body(report, card)["topics"] if found["topic"] == topic]
    return found["texts"][who] if "texts" in found else found["text"]


@pytest.fixture(scope="module")
def report(sunday):
    return report_of(sunday)


@pytest.mark.parametrize(("who", "condition"), [("all", "true"), ("platform:ios", "attributes['platform'] = 'ios'")])
def test_the_latest_day_and_week_are_what_the_events_say(sunday, report, who, condition):
    logins = sunday.rows(
        f"SELECT DISTINCT user_id, day FROM events WHERE NOT is_passive AND {condition} ORDER BY day DESC"
    )
    days_ago = Counter((LAST_DAY - day).days for _, day in logins)
    expected = median(days_ago[7 * weeks] for weeks in (1, 2, 3, 4))
    verdict = f"As expected: {days_ago[0]} people used the app on Sunday 1 March 2026. .* about {expected:.0f},"
    assert re.match(verdict, said(report, "overview-summary", "Verdict", who))
    weeks_ago = [(user, (LAST_DAY - day).days // 7) for user, day in logins]
    active, new = Counter(week for _, week in set(weeks_ago)), Counter(dict(weeks_ago).values())
    before = "the same as" if active[0] == active[1] else f"from {active[1]}"
    week = said(report, "overview-summary", "The week", who)
    assert re.match(f"{active[0]} people used the app [^.]*{before} the week before", week)
    assert said(report, "overview-summary", "Newcomers", who).startswith(f"{new[0]} people came for the first time")


@pytest.mark.parametrize(
    ("active", "observed", "verdict"),
    [(95, True, "As expected"), (60, True, "Low"), (150, True, "High"), (60, False, "Not known")],
)
def test_the_verdict_on_the_latest_day(tmp_path, active, observed, verdict):
    days = f"""
        SELECT DATE '{LAST_DAY}' - back::INTEGER AS day, 'all' AS breakdown, 'all' AS segment, 300 AS wau, 400 AS mau,
            if(back = 0, {active}, 100) AS dau, back > 0 OR {observed} AS observed
        FROM range(40) AS days (back)"""
    report = write_report(Sandbox(tmp_path, checks=False).put("active_users", days).build(day=LAST_DAY).store)
    assert said(report, "overview-summary", "Verdict").startswith(verdict)


def test_the_gap_charts_are_the_published_distribution(sunday, report):
    gaps = sunday.rows("SELECT gap_days, gaps FROM gap_distribution WHERE segment = 'India'")
    total = sum(n for _, n in gaps)
    ecdf = series(report, "engagement-ecdf", "segment:India")["ECDF"]
    assert ecdf == pytest.approx({days: sum(n for gap, n in gaps if gap <= days) / total for days in ecdf}, abs=1e-4)
    bars = series(report, "engagement-gaps", "segment:India")["Share of gaps"]
    assert bars["2"] == pytest.approx(dict(gaps)[2] / total, abs=1e-4)


def test_the_survival_chart_is_the_published_curve(sunday, report):
    curve = sunday.rows("SELECT lifetime_days, survival FROM survival_curves WHERE segment = 'all'")
    shown = series(report, "churn-survival")["Still using the app"]
    assert len(shown) > 50 and all(later <= earlier for earlier, later in pairwise(shown.values()))
    assert shown == pytest.approx({day: min(s for when, s in curve if when <= day) for day in shown}, abs=1e-4)


def test_it_says_which_churn_is_in_use_and_how_many_come_back_after_the_other(sunday, report):
    assert "take churn to be 31 days" in said(report, "engagement-summary", "Churn, in use")
    [(days, returning)] = sunday.rows(f"""
        SELECT k, returning_share FROM rcmm_curves JOIN churn_definitions USING (day, breakdown, segment)
        WHERE day = '{LAST_DAY}' AND segment = 'all' AND method = 'rcmm' AND k = days""")
    assert re.search(
        f"is {days} days.* {returning:.0%} still came back", said(report, "engagement-summary", "Churn, by RCMM")
    )


def test_it_gives_the_lists_place_size_and_cap(sunday, report):
    [(listed,)] = sunday.rows(f"SELECT count(*) FROM churn_alerts WHERE day = '{LAST_DAY}'")
    sentence = said(report, "contact-summary", "The list")
    assert f"{listed} made the list, which is capped at 50" in sentence
    assert all((sunday.lake / path).exists() for path in re.findall(r"exports/\S+\.\w+", sentence))
    assert "exports/" in sentence


def test_experiments_releases_and_contact_are_their_tables(sunday, report):
    results = sunday.rows("SELECT verdict, n_users, difference FROM experiment_results WHERE metric = 'retention_1d'")
    [row] = [row for row in body(report, "experiments-results")["rows"] if row[1] == "retention 1d"]
    assert [(row[3], int(row[4]), float(row[7]))] == [pytest.approx(result, abs=1e-3) for result in results]
    assert [row[1] for row in body(report, "releases-releases")["rows"]] == ["4.2", "4.1"]
    [effect] = sunday.rows("SELECT verdict, n_contacted, n_held_out FROM contact_effect WHERE breakdown = 'all'")
    assert body(report, "contact-effect")["rows"][0][:3] == list(map(str, effect))


def test_progress_shows_only_weeks_with_ten_people(sunday, report):
    weeks = sunday.rows("""
        SELECT programme_week, list(met_minutes) FROM activity_weekly
        WHERE fully_observed AND met_minutes IS NOT NULL AND programme_week IS NOT NULL GROUP BY ALL""")
    expected = {week: round(median(minutes)) for week, minutes in weeks if len(minutes) >= 10}
    assert 0 < len(expected) < len(weeks)
    assert series(report, "goals-progress")["Median exercise"] == expected


def test_no_risk_is_a_flat_0_or_100():
    assert [chance(share) for share in (0, 0.004, 0.5, 0.996, 1)] == ["<1%", "<1%", "50%", ">99%", ">99%"]


def test_a_mended_file_counts_once_and_its_rows_are_no_longer_set_aside(tmp_path):
    project = Project.of_clicks(tmp_path)
    project.clicks("clicks_of_ann.csv", "ann,2026-03-01 10:00,home", "undefined,2026-03-01 10:01,home")
    project.clicks("old.csv", "bob,2026-03-01 10:00,home", ",2026-03-01 10:01,home")
    report = report_of(project.run("--until", "ingest"))
    assert [row[2:] for row in body(report, "data-quality-rejections")["rows"]] == [["2", "2"]]
    for step in ("engagement", "churn", "goals"):
        assert f"No run has got as far as the {step} step" in content(report)
    assert "There are no screen views" in content(report) and "_ann" not in content(report)
    assert "No run has got as far" in content(report_of(project, "ann"))

    project.clicks("clicks_of_ann.csv", "ann,2026-03-01 10:00,home", "ann,2026-03-01 10:01,home")
    report = report_of(project.run("--until", "ingest"))
    assert [row[2:] for row in body(report, "data-quality-rejections")["rows"]] == [["1", "0"]]
    assert body(report, "data-quality-sources")["rows"][0][-2:] == ["2", "4"]
    assert "read 2 of them, and set aside 0" in said(report, "data-quality-summary", "Rows")


def test_a_run_that_stopped_early_is_called_out(saturday, tmp_path):
    project = saturday.copy(tmp_path / "app").deliver(LAST_DAY).run("--date", LAST_DAY, "--until", "ingest")
    report = content(report_of(project))
    assert "figures for navigation, engagement, churn and goals are still those of 28 February 2026" in report
    assert "in the 7 days to 28 February 2026" in report


def test_after_a_failed_first_run_it_says_so_without_the_files_name(tmp_path):
    project = Project.of_clicks(tmp_path)
    (tmp_path / "raw" / "patient_8877.csv").write_text("who,when\nann,2026-03-01\n")
    assert project.cli("run") == 1
    assert "patient_8877" in project.rows("SELECT error FROM runs")[0][0]
    report = content(report_of(project))
    assert "8877" not in report and "The last run failed at the ingest step" in report


def test_writing_it_imports_nothing_heavy(sunday):
    script = """
import sys
from pulsepath.lake.store import open_store
from pulsepath.report import write_report
write_report(open_store(sys.argv[1]))
print(*{"pandas", "sklearn", "numba", "great_expectations", "vizly"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script, sunday.lake], text=True).strip() == ""


def test_a_lake_of_the_first_release_has_its_pages_before_any_run(tmp_path):
    project = unpacked(tmp_path)
    active = project.rows("SELECT day::VARCHAR, dau FROM active_users WHERE segment = 'all'")
    assert series(report_of(project), "overview-active-users")["On the day"] == dict(active)
    [(user_id, goal)] = project.rows("SELECT user_id, goal_met_minutes FROM goals ORDER BY week_start DESC, 1 LIMIT 1")
    assert body(report_of(project, user_id), "person-goals")["rows"][0][1] == str(goal)
