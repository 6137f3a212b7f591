"""The pages for ops and coaches."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from pulsepath.report.wording import chance
from tests.lakes import LAST_DAY, Project
from tests.report.pages import body, card, content, csv_rows, downloaded, drawn, report_of, series, shown_rows


@pytest.fixture(scope="module")
def worklist(sunday):
    return (sunday.lake / "exports/users/today.html").read_text()


@pytest.fixture(scope="module")
def regular(sunday):
    [(user_id,)] = sunday.rows("""
        SELECT user_id FROM user_lifetimes SEMI JOIN goals USING (user_id) SEMI JOIN goals_given USING (user_id)
        WHERE len(curve) > 0 AND lifetime_days > 30 ORDER BY user_id LIMIT 1""")
    return user_id


def test_the_days_page_names_only_its_own_people(sunday, worklist):
    today = f"SELECT user_id FROM churn_alerts WHERE day = '{LAST_DAY}'"
    expected = sunday.rows(f"{today} UNION {today.replace('churn_alerts', 'goal_reviews')}")
    assert set(re.findall(r"\bu\d{6}\b", content(worklist))) == {user_id for (user_id,) in expected} != set()


def test_a_caller_reads_a_person_goes_back_and_saves_outcomes_that_a_run_takes_in(open_page, saturday, tmp_path):
    listed = saturday.rows("SELECT user_id, churn_probability, reason FROM churn_alerts ORDER BY rank")
    page = open_page((saturday.lake / "exports/users/today.html").read_text())
    assert [row[1:3] for row in shown_rows(page, "list-people")] == [[user, chance(risk)] for user, risk, _ in listed]
    (first, *_), (second, _, reason) = listed[:2]
    page.get_by_label(f"outcome for {first}").select_option("contacted")
    page.get_by_label(f"note for {first}").fill('=1+1, "soon"')
    page.get_by_role("link", name=second).press("Enter")
    expect(card(page, "person-summary")).to_contain_text(
        f"number 2 on today’s list of people to contact. {reason}", ignore_case=True
    )
    assert second not in page.url
    actions = saturday.rows(f"SELECT actions FROM user_daily WHERE user_id = '{second}' ORDER BY day")
    assert drawn(page, "person-activity")["Actions"] == [*(n for (n,) in actions), 0]
    page.go_back()
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    page.get_by_label(f"outcome for {second}").select_option("not_reached")
    saved = downloaded(page, page.get_by_role("button", name="Save outcomes"))
    assert csv_rows(saved)[1][4] == '\'=1+1, "soon"'

    (tmp_path / "app").mkdir()
    shutil.copy(saved, tmp_path / "app/calls.csv")
    (tmp_path / "app/pulsepath.toml").write_text('[[sources]]\nkind = "contacts"\npath = "calls.csv"\n')
    project = Project(tmp_path / "app").run("--until", "ingest", "--date", csv_rows(saved)[1][1][:10])
    assert project.rows("SELECT user_id, status FROM contacts ORDER BY ts") == [
        (first, "contacted"),
        (second, "not_reached"),
    ]


def test_a_persons_page_has_their_own_figures_and_no_one_else(open_page, sunday, regular):
    report = report_of(sunday, regular)
    assert set(re.findall(r"\bu\d{6}\b", content(report))) == {regular}
    scores = sunday.rows(f"SELECT day::VARCHAR, engagement_score FROM engagement WHERE user_id = '{regular}'")
    assert series(report, "person-score")["Engagement score"] == pytest.approx(dict(scores), abs=1e-4)
    [(days, curve)] = sunday.rows(f"SELECT curve_days, curve FROM user_lifetimes WHERE user_id = '{regular}'")
    assert series(report, "person-survival")["This person"] == pytest.approx(
        dict(zip(days, curve, strict=True)), abs=1e-4
    )
    assert max(series(report, "person-rhythm")["This person"].values()) == 1
    given = sunday.rows(f"SELECT week_start::VARCHAR, goal_met_minutes FROM goals_given WHERE user_id = '{regular}'")
    assert {(row[0], float(row[1])) for row in body(report, "person-goals")["rows"] if row[2] == "The app"} == set(
        given
    )

    [(reason,)] = sunday.rows(f"SELECT arg_max(reason, week_start) FROM goals WHERE user_id = '{regular}'")
    cell = card(open_page(report, width=390), "person-goals").locator("td.prose").first
    expect(cell).to_have_text(reason)
    assert cell.bounding_box()["width"] > 300


def test_a_person_who_came_once_and_left_has_a_page_that_says_so(sunday):
    [(user_id,)] = sunday.rows("""
        SELECT min(user_id) FROM user_lifetimes ANTI JOIN activity_weekly USING (user_id)
        WHERE churned AND lifetime_days = 0""")
    page = content(report_of(sunday, user_id))
    assert "no earlier gap" in page and "nothing to forecast" in page and "no exercise data" in page


@pytest.mark.parametrize(("user_id", "message"), [("nobody", "no user"), ("x' OR '1' = '1", "no user"), ("", "empty")])
def test_an_unknown_user_is_refused(sunday, capsys, user_id, message):
    assert sunday.cli("report", "--user", user_id) == 2
    assert message in capsys.readouterr().err


def test_one_persons_exercise_and_injury_reach_the_coach_and_not_the_report(open_page, tmp_path):
    samples = [f"ann,2026-02-18 10:{minute:02},125" for minute in range(37)] + ["ann,2026-03-01 10:00,60"]
    (tmp_path / "heart_rate.csv").write_text("\n".join(["user_id,timestamp,bpm", *samples]) + "\n")
    (tmp_path / "users.csv").write_text("user_id,age\nann,40\n")
    (tmp_path / "external_factors.csv").write_text("user_id,day,factor\nann,2026-03-01,chest pain <b>\n")
    kinds = ("heart_rate", "users", "external_factors")
    (tmp_path / "pulsepath.toml").write_text("".join(f'[[sources]]\nkind = "{k}"\npath = "{k}.csv"\n' for k in kinds))
    project = Project(tmp_path).run()
    report = content(report_of(project))
    assert "The churn step was skipped: the sources hold no events." in report
    assert "Fewer than 10 people have exercise data" in report and "MET" not in report and "chest" not in report

    page = open_page((project.lake / "exports/users/today.html").read_text(), "#reviews")
    expect(card(page, "reviews-goals")).to_contain_text("chest pain <b>")
    page.get_by_role("link", name="ann").tap()
    expect(card(page, "person-summary")).to_contain_text("Their goals are paused, because they reported a warning sign")
    assert drawn(page, "person-weeks")["Exercise"][0] == 4 * 37
