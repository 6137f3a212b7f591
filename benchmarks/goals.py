"""Goal policies on the simulated cohort, the speed of issuing, heart rate at scale, and real Fitbit records.

Run as `python -m benchmarks.goals [cohort] [partly_observed] [speed] [heart_rate] [fitabase]`. All but `heart_rate`
need ../shared.
"""

import runpy
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from datetime import date
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.harness import ROUNDS, measure_cli, measure_python, one_pass, query, report_ratio
from pulsepath.config import Config
from pulsepath.config.goals import GoalSettings
from pulsepath.goals.history import History, observe
from pulsepath.goals.learning import learn
from pulsepath.goals.policy import Circumstances, decide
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


class Course(NamedTuple):
    """An entry per week. A policy is shown all but `weeks`, which is the truth."""

    goals: list
    weeks: list
    seen: list
    partial: list
    stated_chances: list

    def history(self):
        people = len(self.goals[0])
        rows = {
            "person": np.tile(np.arange(people), len(self.seen)),
            "week": np.arange(len(self.seen)).repeat(people),
            "goal": np.concatenate(self.goals),
            "met_minutes": np.concatenate([week.met_minutes for week in self.seen]),
            "self_efficacy": np.concatenate([week.self_efficacy for week in self.seen]),
            "hindered": np.concatenate([week.reported_ill for week in self.seen]),
            "partial": np.concatenate(self.partial),
        }
        return History.from_rows(rows, SETTINGS.history_weeks)

    def decide(self, tables):
        return decide(self.history(), Circumstances.ordinary(self.seen[-1].reported_ill), tables, SETTINGS)

    def calibration_errors(self, bins=5):
        """Stated less true chance, over every week that the network led, by equal groups of the stated chance."""
        stated = np.concatenate(self.stated_chances)
        met = np.concatenate([week.met_minutes >= goal for goal, week in zip(self.goals, self.weeks, strict=True)][1:])
        return np.array(
            [stated[alike].mean() - met[alike].mean() for alike in np.array_split(np.argsort(stated), bins)]
        )


def load_simulator(shared=SHARED):
    return SimpleNamespace(**runpy.run_path(str(shared / "tools/cohort.py")))


def lead(simulator, world, size, seed, tables=None, n_weeks=16, partly_observed=0):
    """Leads a cohort by the network, or without tables by the simulator's own rule table.

    A partly observed week shows one to four of its seven days.
    """
    cohort, rng = simulator.Cohort(size, seed, simulator.World(**WORLDS[world])), np.random.default_rng([seed, 1])
    course, goal = Course([], [], [], [], []), np.full(size, simulator.STEP)
    while True:
        week, partial = cohort.week(goal), rng.random(size) < partly_observed
        seen = replace(
            week, met_minutes=np.floor(week.met_minutes * np.where(partial, rng.integers(1, 5, size) / 7, 1))
        )
        for column, entry in zip(course[:4], (goal, week, seen, partial), strict=True):
            column.append(entry)
        if len(course.weeks) == n_weeks:
            return course
        if tables is None:
            goal = np.where(partial, goal, simulator.rule_table(goal, seen))
        else:
            decisions = course.decide(tables)
            goal = decisions.goal
            course.stated_chances.append(decisions.chance_to_meet[np.arange(size), goal // simulator.STEP - 1])


def learn_from_earlier_cohort(simulator, world, partly_observed=0):
    course = lead(simulator, world, 3000, seed=100, partly_observed=partly_observed)
    return learn(observe(course.history(), SETTINGS)[0], prior_tables())


def cohort(worlds=WORLDS, partly_observed=0):
    simulator = load_simulator()
    for world in worlds:
        size = 50_000 if world == "default" else 10_000
        learned = learn_from_earlier_cohort(simulator, world, partly_observed)
        for name, tables in {"rule table": None, "priors": prior_tables(), "learned": learned}.items():
            course = lead(simulator, world, size, seed=0, tables=tables, partly_observed=partly_observed)
            met_minutes, on_target = simulator.score(course.weeks)
            errors = "" if tables is None else f"; chance off by {course.calibration_errors().round(3)}"
            print(f"{world:9}{name:11}{met_minutes:4.0f} MET-minutes, {on_target:.1%} on target{errors}", flush=True)


def partly_observed():
    cohort(["default"], partly_observed=0.2)


def speed(size=20_000, n_weeks=8, queried=5):
    """Whole goals for everyone, against pgmpy doing no more than the filtering for a few."""
    from pgmpy.inference import VariableElimination

    from pulsepath.goals import graph

    tables, course = prior_tables(), lead(load_simulator(), "default", size, seed=0, n_weeks=n_weeks)
    habits = {"longest_day_minutes": 40, "longest_vigorous_minutes": 0, "older": False, "walking_only": False}
    alike = {"first_workout_day": 1, "training_days": [], **habits}
    people = pa.table({"user_id": np.arange(size), **{name: [value] * size for name, value in alike.items()}})
    started = time.process_time()
    decisions = course.decide(tables)
    goal_rows(people, decisions, date(2026, 8, 2), Config())
    ours = time.process_time() - started

    inference = VariableElimination(graph.unroll(tables, n_weeks))
    started = time.process_time()
    for person in range(queried):
        graph.query(inference, decisions.evidence, person)
    each = (time.process_time() - started) / queried
    print(f"{size:,} goals after {n_weeks} weeks: {ours:.2f} s of CPU")
    print(
        f"pgmpy: {each * 1000:.1f} ms a person over {queried}, so {each * size:,.0f} s; ratio {ours / each / size:.2%}"
    )


def heart_rate(samples=50_000_000):
    """From CSV to daily minutes through the command line. One sample a minute is the worst case: none merge."""
    users = samples // 100_000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Made in another process, since a child's peak memory starts from its parent's.
        write_files = f"""
            COPY (
                SELECT
                    'user' || i // 100_000 AS user_id,
                    TIMESTAMP '2026-01-05' + to_minutes(i % 100_000) AS timestamp,
                    CAST(55 + hash(i) % 50 + if(i % 1440 < 30, 50, 0) AS INTEGER) AS bpm
                FROM range({samples}) AS samples(i)
            ) TO '{folder}/heart_rate.csv';
            COPY (SELECT 'user' || i AS user_id, 25 + i % 50 AS age FROM range({users}) AS users(i))
            TO '{folder}/users.csv'"""
        measure_python(f"import duckdb; duckdb.execute({write_files!r})")
        config = folder / "pulsepath.toml"
        config.write_text(
            "".join(f'[[sources]]\nkind = "{kind}"\npath = "{kind}.csv"\n' for kind in ("heart_rate", "users"))
        )
        rounds = []
        for _ in ROUNDS:
            shutil.rmtree(folder / "lake", ignore_errors=True)
            rounds.append((measure_cli(config, "run", "--until", "metrics"), one_pass(folder / "heart_rate.csv")))
        report_ratio("run --until metrics", rounds)
        [worn] = query(config, "SELECT sum(wear_minutes) AS minutes FROM activity_daily")
        print(f"{samples:,} samples gave {int(worn['minutes']):,} wear minutes")


def fitabase():
    """Heart rate's minutes, steps' and Fitbit's own, on the days that have all three. Ages are taken to be 40."""
    data, times = SHARED / "data/fitabase", 'user_id = "Id", timestamp = "Time"'
    minutes = 'moderate_minutes = "FairlyActiveMinutes", vigorous_minutes = "VeryActiveMinutes"'
    sources = {
        "heart_rate": (data / "heartrate_minutes_4users.csv.gz", f'{times}, bpm = "HeartRate"'),
        "steps": (data / "heartrate_minutes_4users.csv.gz", f'{times}, steps = "Steps"'),
        "activity": (data / "dailyActivity_merged.csv", f'user_id = "Id", day = "ActivityDate", {minutes}'),
        "users": ("users.csv", ""),
    }
    with tempfile.TemporaryDirectory() as name:
        ids = {line.partition(",")[0] for line in sources["activity"][0].read_text().splitlines()[1:]}
        Path(name, "users.csv").write_text("user_id,age\n" + "".join(f"{user},40\n" for user in ids))
        config = Path(name, "pulsepath.toml")
        source = '[[sources]]\nkind = "{}"\npath = "{}"\ncolumns = {{ {} }}\n'
        config.write_text("".join(source.format(kind, *details) for kind, details in sources.items()))
        measure_cli(config, "run", "--until", "metrics")
        comparison = """
            SELECT count(*) AS days, avg(h) AS heart_rate, avg(s) AS steps, avg(f) AS fitbit,
                avg(met_minutes) AS merged, corr(h, s) AS heart_rate_with_steps,
                corr(h, f) AS heart_rate_with_fitbit, corr(s, f) AS steps_with_fitbit
            FROM (
                SELECT heart_rate_met_minutes AS h, steps_met_minutes AS s, summary_met_minutes AS f, met_minutes
                FROM activity_daily
            )
            WHERE h + s + f IS NOT NULL"""
        print({name: round(figure, 2) for name, figure in query(config, comparison)[0].items()})


if __name__ == "__main__":
    benchmarks = {benchmark.__name__: benchmark for benchmark in (cohort, partly_observed, speed, heart_rate, fitabase)}
    for chosen in sys.argv[1:] or benchmarks:
        benchmarks[chosen]()
