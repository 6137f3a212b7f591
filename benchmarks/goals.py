"""Goal policies on the simulated cohort, the speed of issuing, and heart rate at scale.

Run as `python -m benchmarks.goals [cohort] [speed] [heart_rate]`. The first two need ../shared/tools/cohort.py.
"""

import runpy
import sys
import tempfile
import time
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa

from benchmarks.harness import measure_cli, measure_python
from pulsepath.config import Config
from pulsepath.config.goals import GoalSettings
from pulsepath.goals.history import History, observe
from pulsepath.goals.learning import learn
from pulsepath.goals.policy import decide
from pulsepath.goals.priors import prior_tables
from pulsepath.goals.rows import goal_rows

SHARED = Path(__file__).resolve().parents[2] / "shared"
SETTINGS = GoalSettings()
WORLDS = {
    "default": {},
    "frailer": {"median_capacity": 180, "training_gain": 0.1, "setback": 0.6, "quit_after_miss": 0.15},
    "fitter": {"median_capacity": 450, "training_gain": 0.2, "setback": 0.3, "quit_after_miss": 0.05},
    "sicklier": {"illness_rate": 0.2, "report_bias": 1.0},
}


def load_simulator(shared=SHARED):
    return SimpleNamespace(**runpy.run_path(str(shared / "tools/cohort.py")))


def history_of(goals, weeks):
    """From the goals given and what the cohort returned, and nothing else."""
    people, ill = len(goals[0]), np.concatenate([week.reported_ill for week in weeks])
    rows = {
        "person": np.tile(np.arange(people), len(weeks)),
        "week": np.arange(len(weeks)).repeat(people),
        "goal": np.concatenate(goals),
        "met_minutes": np.concatenate([week.met_minutes for week in weeks]),
        "self_efficacy": np.concatenate([week.self_efficacy for week in weeks]),
        "hindered": ill,
        "ill": ill,
    }
    return History.from_rows(rows, SETTINGS.history_weeks)


def lead(simulator, world, size, seed, tables=None, n_weeks=16):
    """Leads a cohort by the network, or without tables by the simulator's own rule table."""
    cohort = simulator.Cohort(size, seed, simulator.World(**WORLDS[world]))
    goals = [np.full(size, simulator.STEP)]
    weeks = [cohort.week(goals[0])]
    while len(weeks) < n_weeks:
        if tables is None:
            goals.append(simulator.rule_table(goals[-1], weeks[-1]))
        else:
            goals.append(decide(history_of(goals, weeks), tables, SETTINGS).goal)
        weeks.append(cohort.week(goals[-1]))
    return goals, weeks


def learn_from_earlier_cohort(simulator, world):
    evidence, _ = observe(history_of(*lead(simulator, world, 3000, seed=100)), SETTINGS)
    return learn(evidence, prior_tables())


def cohort():
    simulator = load_simulator()
    for world in WORLDS:
        size = 50_000 if world == "default" else 10_000
        policies = {
            "rule table": None,
            "priors": prior_tables(),
            "learned": learn_from_earlier_cohort(simulator, world),
        }
        for name, tables in policies.items():
            goals, weeks = lead(simulator, world, size, seed=0, tables=tables)
            met_minutes, on_target = simulator.score(weeks)
            line = f"{world:9}{name:11}{met_minutes:4.0f} MET-minutes, {on_target:.1%} on target"
            print(line if tables is None else f"{line}; {_calibration(goals, weeks, tables)}", flush=True)


def _calibration(goals, weeks, tables, week=8):
    decisions = decide(history_of(goals[:week], weeks[:week]), tables, SETTINGS)
    stated = decisions.chance_to_meet[np.arange(len(goals[week])), goals[week] // SETTINGS.step_met_minutes - 1]
    return (
        f"week {week + 1}: chance stated {stated.mean():.0%}, met {np.mean(weeks[week].met_minutes >= goals[week]):.0%}"
    )


def speed(size=100_000, n_weeks=8, queried=30):
    """Whole goals for everyone, against pgmpy doing no more than the filtering for a few."""
    from pgmpy.inference import VariableElimination

    from pulsepath.goals.graph import unroll

    tables, given = prior_tables(), lead(load_simulator(), "default", size, seed=0, n_weeks=n_weeks)
    people = pa.table({"user_id": np.arange(size), "first_workout_day": [1] * size, "training_days": [[]] * size})
    started = time.process_time()
    history = history_of(*given)
    goal_rows(people, decide(history, tables, SETTINGS), date(2026, 8, 2), Config())
    ours = time.process_time() - started

    evidence, _ = observe(history, SETTINGS)
    inference = VariableElimination(unroll(tables, n_weeks))
    started = time.process_time()
    for person in range(queried):
        query_pgmpy(inference, evidence, person)
    each = (time.process_time() - started) / queried
    print(f"{size:,} goals after {n_weeks} weeks: {ours:.2f} s of CPU")
    print(
        f"pgmpy: {each * 1000:.1f} ms a person over {queried}, so {each * size:,.0f} s; ratio {ours / each / size:.2%}"
    )


def query_pgmpy(inference, evidence, person):
    """The joint belief about quitting, capacity and self-efficacy, in that order of axes."""
    weeks = int(evidence.length[person])
    columns = {"PROFILE": "profile", "GOAL": "goal", "EXT": "external", "OUTCOME": "outcome", "Q": "answer"}
    observed = {
        f"{node}_{week}": int(getattr(evidence, column)[person, week])
        for node, column in columns.items()
        for week in range(weeks)
    }
    wanted = [f"{node}_{weeks}" for node in ("QUIT", "CAPACITY", "SE")]
    joint = inference.query(wanted, observed, show_progress=False)
    return joint.values.transpose([joint.variables.index(node) for node in wanted])


def heart_rate(samples=50_000_000, users=500):
    """Through the command line with default settings. One sample a minute is the worst case: nothing merges early."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Made in another process, since a child's peak memory starts from its parent's.
        write_files = f"""
            COPY (
                SELECT
                    'user' || i // {samples // users} AS user_id,
                    TIMESTAMP '2026-01-05' + to_minutes(i % {samples // users}) AS timestamp,
                    CAST(55 + hash(i) % 50 + if(i % 1440 < 30, 50, 0) AS INTEGER) AS bpm
                FROM range({samples}) AS samples(i)
            ) TO '{folder}/heart_rate.parquet';
            COPY (SELECT 'user' || i AS user_id, 25 + i % 50 AS age FROM range({users}) AS users(i))
            TO '{folder}/users.parquet'"""
        measure_python(f"import duckdb; duckdb.execute({write_files!r})")
        config = folder / "pulsepath.toml"
        config.write_text(
            "".join(f'[[sources]]\nkind = "{kind}"\npath = "{kind}.parquet"\n' for kind in ("heart_rate", "users"))
        )
        for step in ("ingest", "metrics"):
            print(f"run --until {step}: {measure_cli(config, 'run', '--until', step)}", flush=True)
        worn = measure_cli(config, "query", "SELECT sum(wear_minutes) FROM activity_daily", "--format", "csv")
        print(f"{samples:,} samples gave {int(worn.output.split()[-1]):,} wear minutes")


if __name__ == "__main__":
    benchmarks = {benchmark.__name__: benchmark for benchmark in (cohort, speed, heart_rate)}
    for chosen in sys.argv[1:] or benchmarks:
        benchmarks[chosen]()
