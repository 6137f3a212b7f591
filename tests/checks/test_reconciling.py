"""No public table can lose its rows unnoticed."""

import json

from pulsepath.checks.export import suite_files
from pulsepath.config import Config
from pulsepath.engine.draft import Request
from pulsepath.engine.night import Night
from pulsepath.engine.units import open_run
from pulsepath.lake.manifest import BEGINNING
from pulsepath.lake.store import open_store
from pulsepath.tables.catalog import load_catalog
from tests.lakes import LAST_DAY


def test_each_public_table_reconciles_or_says_why_it_may_be_empty():
    tables = [table for table in load_catalog(Config()).tables.values() if not table.internal]
    assert [t.name for t in tables if not (t.may_be_empty or any(check.reconciles for check in t.checks))] == []


def fails_once_emptied(run, name, queries):
    run.db.execute(f"CREATE TABLE emptied AS FROM {name} LIMIT 0")
    run.db.execute(f"CREATE OR REPLACE VIEW {name} AS FROM emptied")
    return any(run.db.execute(run.render(query, since=BEGINNING)).fetchall() for query in queries)


def test_a_reconciling_check_fails_once_its_table_is_emptied(sunday, tmp_path):
    project = sunday.copy(tmp_path / "app")
    draft = Night(project.config, open_store(project.lake), Request(LAST_DAY), "test").prepare()
    draft.previous = {name: state.model_copy(update={"files": []}) for name, state in draft.previous.items()}
    tried, unnoticed = [], []
    for name, table in draft.catalog.tables.items():
        queries = [check.query for check in table.checks if check.reconciles]
        if queries and table.step != "evaluate":
            with open_run(draft, draft.catalog.unit_of(name)) as run:
                if run.db.execute(f"FROM {name} LIMIT 1").fetchall():
                    (tried if fails_once_emptied(run, name, queries) else unnoticed).append(name)
    assert unnoticed == []
    assert {"events", "sessions", "user_daily", "engagement", "transitions"} <= set(tried)

    with open_run(draft, draft.catalog.unit_of("user_lifetimes")) as run:  # it answers for a table before it
        queries = [check.query for check in draft.catalog.tables["user_lifetimes"].checks if check.query]
        assert fails_once_emptied(run, "survival_curves", queries)


def test_great_expectations_opens_the_exported_suites():
    import pulsepath.checks.expectations  # noqa: F401, I001 (turns its analytics off)
    from great_expectations import ExpectationSuite

    suites = {name: ExpectationSuite(**json.loads(text)) for name, text in suite_files(load_catalog(Config())).items()}
    [limits] = [e for e in suites["churn_risk.json"].expectations if e.description.endswith("at most 1")][:1]
    assert (limits.min_value, limits.max_value) == (0, 1)
