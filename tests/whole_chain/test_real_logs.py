from tests.lakes import Project

SHORT_CONFIG = """
lake = "lake"
timezone = "UTC"

[[sources]]
kind = "events"
path = "{path}"
columns = {columns}
"""
EVERY_TABLE = [
    *("events", "rejected_rows", "sessions", "user_daily", "transitions", "session_clusters", "engagement"),
    *("churn_definitions", "churn_risk", "churn_alerts", "activity_daily", "goals", "check_results", "runs"),
]


def run_on(folder, path, columns):
    project = Project(folder)
    project.config_path.write_text(SHORT_CONFIG.format(path=path, columns=columns))
    return project.run()


def test_start2cycle(shared, tmp_path, capsys):
    columns = '{ user_id = "userId", timestamp = "timestamp", screen = "event_target" }'
    project = run_on(tmp_path, shared / "data/start2cycle/raw_data.csv", columns)
    assert project.rows("SELECT count(*), count(*) FILTER (screens[1] = 'coach') FROM sessions") == [(868, 668)]
    assert project.rows("SELECT count(*) FROM rejected_rows") == [(191,)]
    said = capsys.readouterr().err
    assert "no heart rate or activity to work from" in said
    assert "too little data for churn probabilities" in said
    assert "too little data for lifetime forecasts" in said
    assert project.rows("SELECT count(churn_probability) FROM churn_risk") == [(0,)]


def test_stepik_reaches_churn_risk(shared, tmp_path):
    project = run_on(tmp_path, shared / "data/stepik/submissions_train.csv.gz", '{ screen = "step_id" }')
    not_churned = "SELECT count(DISTINCT user_id) FROM events WHERE day > (SELECT max(day) - 31 FROM events)"
    assert project.rows("SELECT count(churn_probability) FROM churn_risk") == project.rows(not_churned)


def test_the_demo_fills_every_table(tmp_path, capsys):
    project = Project(tmp_path / "demo")
    assert project.cli("demo", project.folder) == 0
    assert str(project.lake / "exports" / "report.html") in capsys.readouterr().out
    assert [name for name in EVERY_TABLE if not project.manifest.tables[name].rows] == []
    assert project.cli("status") == 0
