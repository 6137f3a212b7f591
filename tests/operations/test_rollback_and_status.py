import json
from datetime import UTC, datetime, timedelta

from tests.lakes import LAST_DAY, Project, differing


def test_rollback_restores_the_night_before_but_keeps_what_was_issued(saturday, sunday, tmp_path):
    project = sunday.copy(tmp_path / "app")
    issued = [
        name
        for name, state in sunday.manifest.tables.items()
        if (state.issued or state.protects_people) and not state.internal
    ]
    assert {"goals", "churn_alerts"} <= set(issued)
    assert project.cli("rollback") == 0
    assert project.manifest.day == saturday.manifest.day
    assert "in the 7 days to 28 February 2026" in (project.lake / "exports/report.html").read_text()
    assert not differing(project.tables(), saturday.tables() | sunday.tables(issued))

    project.run("--date", LAST_DAY)
    names = [*issued, "events", "sessions", "user_daily", "transitions", "engagement"]
    assert not differing(project.tables(names), sunday.tables(names))


def test_a_rollback_does_not_lift_a_pause(tmp_path):
    sources = {"activity": "user_id,day,moderate_minutes,vigorous_minutes", "external_factors": "user_id,day,factor"}
    (tmp_path / "pulsepath.toml").write_text("".join(f'[[sources]]\nkind = "{k}"\npath = "{k}.csv"\n' for k in sources))
    project, statuses = Project(tmp_path), "SELECT DISTINCT status FROM current_goals"
    (tmp_path / "activity.csv").write_text(f"{sources['activity']}\nann,2026-03-01,30,0\n")
    assert project.run("--until", "goals").rows(statuses) == [("active",)]
    (tmp_path / "external_factors.csv").write_text(f"{sources['external_factors']}\nann,2026-03-02,chest pain\n")
    project.run("--date", "2026-03-02", "--until", "goals")
    assert project.cli("rollback") == 0
    assert project.rows(statuses) == [("paused",)]
    assert json.loads((project.lake / "exports/goals/goals.jsonl").read_text())["status"] == "paused"


def test_each_rollback_goes_further_back_and_a_version_can_be_named(tmp_path, capsys):
    project = Project.of_clicks(tmp_path)
    for day in (5, 6, 7):
        project.clicks(f"{day}.csv", f"ann,2026-01-0{day} 10:00:00,home")
        project.configure("shards = 2" * (day == 7)).run("--until", "ingest")
    for arguments, events in [([], 2), ([], 1), (["--to", 3], 3)]:
        assert project.cli("rollback", *arguments) == 0
        assert project.rows("SELECT count(*) FROM events") == [(events,)]
    assert project.cli("rollback", "--to", 77) == 2
    assert "version 77 is not kept" in capsys.readouterr().err


def test_status_is_0_only_while_the_lake_is_fresh(tmp_path, capsys):
    project, today = Project.of_clicks(tmp_path), datetime.now(UTC).date()
    assert project.cli("status") == 1
    assert "no night is published yet" in capsys.readouterr().out

    project.clicks("old.csv", f"ann,{today - timedelta(days=9)} 10:00:00,home")
    assert project.run("--until", "ingest").cli("status") == 1
    assert "the published day is 9 days ago" in capsys.readouterr().out

    project.clicks("new.csv", f"ann,{today - timedelta(days=1)} 10:00:00,home")
    project.run("--until", "metrics")
    capsys.readouterr()
    assert project.cli("status", "--format", "json") == 0
    status = json.loads(capsys.readouterr().out)
    assert status["day"] == status["feeds"][0]["last_day_with_data"] == str(today - timedelta(days=1))
    assert (status["row_counts"]["events"], status["sources"][0]["files"], status["problems"]) == (2, 2, [])
    assert [step["step"] for step in status["last_run"]] == ["ingest", "sessions", "metrics"]


def test_status_shows_each_models_age(sunday, capsys):
    sunday.cli("status", "--json")
    ages = {model["model"]: model["age_days"] for model in json.loads(capsys.readouterr().out)["models"]}
    assert ages["goals"] == 0
    assert ages["churn"] in (0, 1)
