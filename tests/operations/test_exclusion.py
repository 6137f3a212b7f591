import pytest

from tests.lakes import LAST_DAY, Project, differing, traces


def test_exclusion_reaches_every_public_table_and_export_and_can_be_lifted(sunday, tmp_path):
    project = sunday.copy(tmp_path / "app")
    [(listed,)] = project.rows(f"SELECT max(user_id) FROM churn_alerts WHERE day < '{LAST_DAY}'")
    [(exercising,)] = project.rows(f"SELECT max(user_id) FROM goals WHERE week_start > '{LAST_DAY}'")
    states = project.manifest.tables
    public = [name for name, state in states.items() if "user_id" in state.types and not state.internal]
    issued = [name for name in public if states[name].issued]

    def holding():
        theirs = f"user_id IN ('{listed}', '{exercising}')"
        return {name for name in public if project.rows(f"FROM {name} WHERE {theirs} LIMIT 1")}

    before, config = holding(), project.config_path.read_text()
    assert {"goals", "engagement", "churn_alerts", "churn_risk", "events"} <= before
    project.configure(bottom=f'[ingest]\nexclude_users = ["{listed}", "{exercising}*"]')
    project.run("--date", LAST_DAY, "--until", "ingest")
    assert holding() == set()
    for folder in ("exports", "tables/"):
        assert traces(project.lake / folder, listed) == traces(project.lake / folder, exercising) == []
    assert project.cli("rollback") == 0
    assert holding() == set()

    project.config_path.write_text(config)
    project.run("--date", LAST_DAY)
    assert holding() == before
    assert not differing(project.tables([*issued, "engagement"]), sunday.tables([*issued, "engagement"]))
    assert traces(project.lake / "exports", listed) and traces(project.lake / "exports", exercising)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_lifted_exclusion_reaches_the_tables_downstream_in_the_same_run(tmp_path, threads):
    sources = "".join(f'[[sources]]\nkind = "{kind}"\npath = "{kind}.csv"\n' for kind in ("activity", "users"))
    (tmp_path / "pulsepath.toml").write_text(f"threads = {threads}\n{sources}")
    header = "user_id,day,moderate_minutes,vigorous_minutes\n"
    (tmp_path / "activity.csv").write_text(header + "ann,2026-03-01,30,0\nbob,2026-03-01,20,0\n")
    for flag, shown in (("yes", ["bob"]), ("no", ["ann", "bob"])):
        (tmp_path / "users.csv").write_text(f"user_id,exclude\nann,{flag}\nbob,no\n")
        project = Project(tmp_path).run("--until", "metrics")
        assert project.rows("SELECT list(user_id ORDER BY user_id) FROM activity_daily") == [(shown,)]
