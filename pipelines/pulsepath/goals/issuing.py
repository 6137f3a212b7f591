"""The nightly step: learns the week's tables, and gives a goal to everyone who needs one."""

import numpy as np
import pyarrow as pa

from pulsepath.checks import importing_alone
from pulsepath.engine.run import Run
from pulsepath.goals.filtering import Belief
from pulsepath.goals.history import Evidence, History, observe
from pulsepath.goals.learning import learn
from pulsepath.goals.policy import Circumstances, Decisions, decide
from pulsepath.goals.priors import prior_tables
from pulsepath.goals.profiles import CASE_WEEKS
from pulsepath.goals.rows import goal_rows, week_to_issue
from pulsepath.goals.tables import Tables

PEOPLE_AT_ONCE = 50_000
BELIEFS_CHECKED = 3
QUICK_WEEKS = 8
"""pgmpy's time grows faster than a history's length, so longer ones are checked only for want of others."""
Sample = tuple[Evidence, Belief]


def issue_goals(run: Run) -> None:
    if run.settings_changed:
        _forget_model(run)
    due, without_age, step_totals_only, under_age = np.sum(run.map_shards(_count_people), axis=0)
    for count, words in [
        (without_age, "have heart rate but no age, so their MET-minutes are unknown"),
        (step_totals_only, "have step totals alone, which say nothing of pace, so their MET-minutes are unknown"),
        (under_age, f"are under {run.config.goals.min_age}, so they get no goals"),
    ]:
        if count:
            run.note(f"{count:,} user(s) {words}")
    if due and not run.backfill:
        stored = _stored_tables(run)
        tables = stored or _learn_tables(run)
        samples = run.map_shards(_issue, tables)
        if not stored:
            _keep_model(run, tables, next(filter(None, samples), None))
        run.note(f"issued {due:,} goal(s) for the week of {week_to_issue(run.day)}")


def _count_people(run: Run) -> tuple[int, ...]:
    due, unserved = _query(run, "goals/due.sql"), _query(run, "goals/unserved.sql")
    [counts] = run.db.execute(f"SELECT (SELECT count(*) FROM ({due})), * FROM ({unserved})").fetchall()
    return counts


def _issue(run: Run, tables: Tables) -> Sample | None:
    """Returns a few of the beliefs behind the goals, for pgmpy to check."""
    [(due,)] = run.db.execute(f"CREATE TABLE people AS {_query(run, 'goals/due.sql')}").fetchall()
    sample = None
    for first in range(0, due, PEOPLE_AT_ONCE):
        batch = f"person >= {first} AND person < {first + PEOPLE_AT_ONCE}"
        people = run.db.sql(f"FROM people WHERE {batch} ORDER BY person").to_arrow_table()
        now = Circumstances(*(people[name].to_numpy() for name in Circumstances._fields))
        decisions = decide(_history(run, _weeks(run, batch)), now, tables, run.config.goals)
        run.write("goals", goal_rows(people, decisions, run.day, run.config))
        sample = sample or _sample_beliefs(decisions, run)
    return sample


def _sample_beliefs(decisions: Decisions, run: Run) -> Sample | None:
    weeks = decisions.evidence.length
    shuffled = np.random.default_rng([run.config.seed, run.day.toordinal()]).permutation(np.flatnonzero(weeks))
    chosen = shuffled[np.argsort(weeks[shuffled].clip(min=QUICK_WEEKS), kind="stable")[:BELIEFS_CHECKED]]
    belief = Belief(*(column[chosen] for column in decisions.belief))
    return (decisions.evidence.of(chosen), belief) if len(chosen) else None


def _stored_tables(run: Run) -> Tables | None:
    query = "SELECT name, probabilities FROM goal_model WHERE week_start = ?"
    cells = dict(run.db.execute(query, [week_to_issue(run.day)]).fetchall())
    if not cells:
        return None
    return Tables(**{name: np.reshape(cells[name], prior.shape) for name, prior in prior_tables()._asdict().items()})


def _learn_tables(run: Run) -> Tables:
    weeks = pa.concat_tables(run.map_shards(_sample_weeks))
    sample = np.unique(weeks["person"])[: run.config.goals.learning_users]
    evidence, _ = observe(_history(run, weeks.filter(np.isin(weeks["person"], sample))), run.config.goals)
    if len(sample):
        run.note(f"learned the network's tables from {evidence.length.sum():,} week(s) of {len(sample):,} user(s)")
    else:
        run.note("the network's tables are at their priors, with no past goals to learn from")
    return learn(evidence, prior_tables())


def _keep_model(run: Run, tables: Tables, sample: Sample | None) -> None:
    with importing_alone():
        from pulsepath.goals import graph  # pgmpy takes seconds to import

    week = week_to_issue(run.day)
    cells = [{"name": name, "week_start": week, "probabilities": t.ravel()} for name, t in tables._asdict().items()]
    network = {
        "week_start": week,
        "xmlbif": graph.as_xmlbif(tables),
        "beliefs_checked": len(sample[1].active) if sample else 0,
        "largest_difference": round(graph.largest_difference(tables, *sample), 9) if sample else 0.0,
    }
    _forget_model(run)
    run.write("goal_model", pa.Table.from_pylist(cells))
    run.write("goal_network", pa.Table.from_pylist([network]))


def _forget_model(run: Run) -> None:
    for table in "goal_model", "goal_network":
        run.delete(table, "true")


def _sample_weeks(run: Run) -> pa.Table:
    run.db.execute(f"CREATE TABLE people AS {_query(run, 'goals/sample.sql')}")
    return _weeks(run, "true")


def _weeks(run: Run, which_people: str) -> pa.Table:
    query = _query(run, "goals/history.sql", which_people=which_people, opening_weeks=CASE_WEEKS)
    return run.db.sql(query).to_arrow_table()


def _history(run: Run, weeks: pa.Table) -> History:
    columns = {name: weeks[name].to_numpy() for name in weeks.column_names}
    return History.from_rows(columns, run.config.goals.history_weeks)


def _query(run: Run, name: str, **values: object) -> str:
    return run.render_file(name, week=week_to_issue(run.day), **values)
