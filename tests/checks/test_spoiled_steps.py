"""Each step's output is spoiled on its way to the lake, and the checks must stop the publish."""

import pytest

from pulsepath.engine.run import Run
from tests.lakes import LAST_DAY, differing

SPOILED = [
    ("ingest", "events", "FROM rows WHERE hash(tiebreak) % 20 > 0", "rows landed = rows kept"),
    ("sessions", "sessions", "SELECT * REPLACE (n_events + 1 AS n_events) FROM rows", "column n_events"),
    ("metrics", "user_daily", "FROM rows UNION ALL (FROM rows LIMIT 1)", "column user_id, day, rule 'is unique'"),
    ("navigation", "transitions", "SELECT * REPLACE (probability / 2 AS probability) FROM rows", "column probability"),
    ("engagement", "engagement", "SELECT * REPLACE ('nan'::DOUBLE AS ecdf_exo) FROM rows", "column ecdf_exo"),
    ("engagement", "engagement", "FROM rows WHERE false", "rule"),
    ("churn", "churn_risk", "SELECT * REPLACE (1.5 AS churn_probability) FROM rows", "column churn_probability"),
    ("goals", "goals", "SELECT * REPLACE (6000 AS goal_met_minutes) FROM rows", "column goal_met_minutes"),
]


@pytest.mark.parametrize(
    ("step", "table", "spoil", "named"), SPOILED, ids=[f"{case[1]}: {case[3]}" for case in SPOILED]
)
def test_spoiled_output_is_not_published(saturday, tmp_path, monkeypatch, capsys, step, table, spoil, named):
    project, write = saturday.copy(tmp_path / "app").deliver(LAST_DAY), Run.write

    def write_spoiled(run, name, rows, **_):
        spoiled = name == table and isinstance(rows, str)  # other rows come back here as a query
        return write(run, name, f"WITH rows AS (\n{rows}\n) {spoil}" if spoiled else rows)

    monkeypatch.setattr(Run, "write", write_spoiled)
    assert project.cli("run", "--date", LAST_DAY) == 1

    error = capsys.readouterr().err.splitlines()[-1]
    assert f"check failed: table {table}" in error
    assert named in error
    assert project.manifest.day == saturday.manifest.day
    assert not differing(project.tables(), saturday.tables())
    assert project.rows("SELECT DISTINCT step, table_name FROM check_results WHERE NOT passed AND level = 'fail'") == [
        (step, table)
    ]
    assert project.rows("SELECT step FROM runs WHERE status = 'failed' AND NOT published") == [(step,)]
    assert project.cli("status") == 1
    assert f"the last run failed: check failed: table {table}" in capsys.readouterr().out
