"""The nightly step: learns the week's tables, and gives a goal to everyone who needs one."""

import numpy as np
import pyarrow as pa

from pulsepath.engine.run import Run
from pulsepath.goals.export import week_to_issue
from pulsepath.goals.history import History, observe
from pulsepath.goals.learning import learn
from pulsepath.goals.policy import decide
from pulsepath.goals.priors import prior_tables
from pulsepath.goals.profiles import CASE_WEEKS
from pulsepath.goals.rows import goal_rows
from pulsepath.goals.tables import Tables

PEOPLE_AT_ONCE = 50_000


def issue_goals(run: Run) -> None:
    if run.settings_changed:
        run.delete("goal_model", "true")
    due, without_age = np.sum(run.map_shards(_count_people), axis=0)
    if without_age:
        run.note(f"{without_age:,} user(s) have heart rate but no age, so their MET-minutes are unknown")
    if due and not run.backfill:
        run.map_shards(_issue, _stored_tables(run) or _learn_tables(run))
        run.note(f"issued {due:,} goal(s) for the week of {week_to_issue(run.day)}")


def _count_people(run: Run) -> tuple[int, int]:
    [counts] = run.db.execute(f"""
        SELECT
            (SELECT count(*) FROM ({_query(run, "due")})),
            (SELECT count(DISTINCT user_id) FROM activity_daily WHERE met_minutes IS NULL)""").fetchall()
    return counts


def _issue(run: Run, tables: Tables) -> None:
    [(due,)] = run.db.execute(f"CREATE TABLE people AS {_query(run, 'due')}").fetchall()
    for first in range(0, due, PEOPLE_AT_ONCE):
        batch = f"person >= {first} AND person < {first + PEOPLE_AT_ONCE}"
        people = run.db.sql(f"FROM people WHERE {batch} ORDER BY person").to_arrow_table()
        decisions = decide(_history(run, _weeks(run, batch)), tables, run.config.goals)
        run.write("goals", goal_rows(people, decisions, run.day, run.config))


def _stored_tables(run: Run) -> Tables | None:
    query = "SELECT name, probabilities FROM goal_model WHERE week_start = ?"
    cells = dict(run.db.execute(query, [week_to_issue(run.day)]).fetchall())
    if not cells:
        return None
    return Tables(**{name: np.reshape(cells[name], prior.shape) for name, prior in prior_tables()._asdict().items()})


def _learn_tables(run: Run) -> Tables:
    from pulsepath.goals.graph import unroll  # pgmpy takes seconds to import

    weeks = pa.concat_tables(run.map_shards(_sample_weeks))
    sample = np.unique(weeks["person"])[: run.config.goals.learning_users]
    evidence, _ = observe(_history(run, weeks.filter(np.isin(weeks["person"], sample))), run.config.goals)
    tables = learn(evidence, prior_tables())
    unroll(tables, weeks=1)  # raises unless they make a valid network

    week = week_to_issue(run.day)
    rows = [{"name": name, "week_start": week, "probabilities": t.ravel()} for name, t in tables._asdict().items()]
    run.delete("goal_model", "true")
    run.write("goal_model", pa.Table.from_pylist(rows))
    if len(sample):
        run.note(f"learned the network's tables from {evidence.length.sum():,} week(s) of {len(sample):,} user(s)")
    else:
        run.note("the network's tables are at their priors, with no past goals to learn from")
    return tables


def _sample_weeks(run: Run) -> pa.Table:
    run.db.execute(f"CREATE TABLE people AS {_query(run, 'sample')}")
    return _weeks(run, "true")


def _weeks(run: Run, which_people: str) -> pa.Table:
    return run.db.sql(_query(run, "history", which_people=which_people, opening_weeks=CASE_WEEKS)).to_arrow_table()


def _history(run: Run, weeks: pa.Table) -> History:
    columns = {name: weeks[name].to_numpy() for name in weeks.column_names}
    return History.from_rows(columns, run.config.goals.history_weeks)


def _query(run: Run, name: str, **values: object) -> str:
    return run.render_file(f"goals/{name}.sql", week=week_to_issue(run.day), **values)
