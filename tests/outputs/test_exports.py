import json
import shutil
from datetime import date, timedelta

import pytest

from pulsepath.lake.store import open_store
from pulsepath.outputs.exports import damaged_exports
from tests.lake.test_upgrade import unpacked
from tests.lakes import LAST_DAY, Project
from tests.outputs.lakes import BEFORE, USERS, YESTERDAY, do, exported, lake_with, read_csv

FIRST, SECOND = date(2026, 2, 2), date(2026, 2, 3)


def test_the_csv_runs_no_formula_and_has_room_for_an_outcome(tmp_path):
    do(lake := lake_with(tmp_path, YESTERDAY), "exports")
    rows = read_csv(exported(lake))
    assert [(row["user_id"], row["outcome"]) for row in rows] == [("'=SUM(A1)", ""), ("<!channel>", ""), ("Zoë", "")]


def test_only_what_is_missing_or_out_of_date_is_written(tmp_path):
    lake = lake_with(tmp_path, BEFORE, YESTERDAY)
    assert do(lake, "exports").status == "built"
    assert do(lake, "exports").status == "unchanged"
    exported(lake, BEFORE).unlink()
    exported(lake).write_text("filled in by a caller")
    assert len(damaged_exports(lake.store)) == 2
    do(lake, "exports")
    assert len(read_csv(exported(lake, BEFORE))) == len(USERS)
    assert exported(lake).read_text() == "filled in by a caller"


def test_named_lists_have_their_own_files_with_contact_fields_and_without_those_withdrawn(tmp_path, webhook):
    lake = lake_with(tmp_path, BEFORE, users=["ann", "bob"])
    do(lake, "exports")
    row = f"DATE '{YESTERDAY}' AS day, 1 AS rank, true AS is_new, MAP {{'email': 'a@example.org', 'rank': 'x'}}"
    people = "(VALUES ('cy', 'coach'), ('di', 'push'), ('ed', 'push')) AS people(user_id, list)"
    lake.put("churn_alerts", f"SELECT *, {row} AS contact_fields FROM {people}", append=True)
    lake.put("churn_alert_days", [{"day": YESTERDAY, "basis": "model", "n_beyond_cap": 7}], append=True)
    withdrawn = [{"day": BEFORE, "user_id": "ann"}, {"day": YESTERDAY, "user_id": "ed"}]
    lake.put("churn_withdrawals", withdrawn).build(day=YESTERDAY)
    do(lake, "exports")
    folder = lake.store.folder / "exports"
    assert {str(f.relative_to(folder)): [row["user_id"] for row in read_csv(f)] for f in folder.rglob("*.csv")} == {
        f"churn_alerts/{BEFORE}.csv": ["bob"],
        f"churn_alerts/{YESTERDAY}.csv": ["cy", "di"],
        f"churn_alerts/coach/{YESTERDAY}.csv": ["cy"],
        f"churn_alerts/push/{YESTERDAY}.csv": ["di"],
        "churn_withdrawals.csv": ["ed", "ann"],
    }
    first = read_csv(exported(lake))[0]
    assert (first["email"], first["rank"], first["contact_rank"]) == ("a@example.org", "1", "x")
    webhook.start()
    do(lake, "alerts")
    message = webhook.received[-1]["message"]
    assert ("1 for coach" in message, "7 more qualified" in message, "example.org" in message) == (True, True, False)


def test_a_lake_of_the_first_release_has_its_status_read_and_its_exports_erased(tmp_path, capsys):
    project = unpacked(tmp_path)
    [(gone, kept)] = project.rows(
        "SELECT min(user_id), max(user_id) FROM goals WHERE week_start = (SELECT max(week_start) FROM goals)"
    )
    project.cli("status", "--json")
    [problem] = json.loads(capsys.readouterr().out)["problems"]
    assert "days ago" in problem
    assert project.cli("erase", gone) == 0
    assert (naming(project, gone), "goals.jsonl" in naming(project, kept)) == ([], True)


@pytest.fixture(scope="module")
def first_night(tmp_path_factory):
    """Twenty people come every day. Two others stop, and are listed."""
    users = '[[sources]]\nkind = "users"\npath = "users.csv"\ncolumns = { exclude = "staff" }'
    project = Project.of_clicks(tmp_path_factory.mktemp("exports"), users)
    days = {f"u{number}": 34 for number in range(20)} | {"lapsed1": 29, "lapsed2": 29}
    start = SECOND - timedelta(days=33)
    project.clicks(
        "a.csv", *(f"{user},{start + timedelta(n)} 10:00:00,home" for user in days for n in range(days[user]))
    )
    (project.folder / "users.csv").write_text("user_id,staff\nlapsed1,false\n")
    return project.run("--date", FIRST)


def listed(project, day=FIRST):
    return [row["user_id"] for row in read_csv(project.lake / "exports" / "churn_alerts" / f"{day}.csv")]


def naming(project, user_id):
    files = (file for file in (project.lake / "exports").rglob("*") if file.is_file())
    return sorted(file.name for file in files if user_id.encode() in file.read_bytes())


def test_a_night_that_was_killed_just_after_its_commit_is_delivered_by_the_next(first_night, tmp_path, webhook):
    project = first_night.copy(tmp_path / "app")
    for folder in ("exports", "outputs"):
        shutil.rmtree(project.lake / folder)
    webhook.start()
    project.configure(bottom='[alerts]\ndestinations = ["${HOOK}"]\nmax_age_days = 9999').run("--date", SECOND)
    assert (listed(project), listed(project, SECOND)) == (["lapsed1", "lapsed2"], [])
    assert [post["title"] for post in webhook.received] == [f"pulsepath: 2 people to contact, as of {FIRST}"]


def test_past_lists_and_pages_follow_an_exclusion_its_lifting_and_an_erasure(first_night, tmp_path):
    project = first_night.copy(tmp_path / "app")
    assert project.cli("report", "--user", "lapsed1") == project.cli("report", "--user", "lapsed2") == 0
    before = naming(project, "lapsed1")
    assert f"{FIRST}.csv" in before
    assert any(len(name) == len("0123456789abcdef.html") for name in before)

    (project.folder / "users.csv").write_text("user_id,staff\nlapsed1,true\n")
    project.run("--date", SECOND, "--until", "ingest")
    assert (naming(project, "lapsed1"), listed(project)) == ([], ["lapsed2"])

    (project.folder / "users.csv").write_text("user_id,staff\nlapsed1,false\nu1,false\n")
    project.run("--date", SECOND)
    assert set(naming(project, "lapsed1")) >= set(before) - {"today.html"}  # which has moved on a day

    other = naming(project, "lapsed2")
    (project.lake / "exports" / "a copy.csv").write_text("lapsed1")
    assert project.cli("erase", "lapsed1") == 0
    assert (naming(project, "lapsed1"), naming(project, "lapsed2")) == ([], other)
    assert (project.lake / "exports" / "report.html").exists()
    assert damaged_exports(open_store(project.lake)) == []


def test_the_report_says_that_a_run_failed(first_night, tmp_path):
    project = first_night.copy(tmp_path / "app")
    (project.folder / "raw" / "b.csv").write_text("who,when\n1,2\n")
    assert "failed at the ingest step" not in (project.lake / "exports" / "report.html").read_text()
    assert project.cli("run") == 1
    assert "failed at the ingest step" in (project.lake / "exports" / "report.html").read_text()


def test_a_night_leaves_its_goals_network_and_suites_where_they_can_be_opened(sunday):
    exports = sunday.lake / "exports"
    goals = [json.loads(line) for line in (exports / "goals" / "goals.jsonl").read_text().splitlines()]
    current = sunday.rows("SELECT user_id, status, goal_met_minutes FROM current_goals ORDER BY week_start, user_id")
    assert [(goal["user_id"], goal["status"], goal["goal_met_minutes"]) for goal in goals] == current != []
    assert "<NETWORK>" in (exports / "goals" / "network" / "network.xml").read_text()
    assert json.loads((exports / "expectations" / "events.json").read_text())["expectations"]
    reviews = read_csv(exports / "goal_reviews" / f"{LAST_DAY}.csv")
    assert [(len(reviews),)] == sunday.rows(f"SELECT count(*) FROM goal_reviews WHERE day = '{LAST_DAY}'")
