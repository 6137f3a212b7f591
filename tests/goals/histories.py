"""Histories and tables for the tests of the goal model."""

import numpy as np

from pulsepath.config.goals import GoalSettings
from pulsepath.goals.history import History
from pulsepath.goals.policy import Circumstances, decide
from pulsepath.goals.priors import prior_tables
from pulsepath.goals.tables import Tables, normalised

SETTINGS = GoalSettings()


def history(*people, most_weeks=26):
    """Each person is a list of weeks: (goal, MET-minutes, self-efficacy) and any of illness, weather, partial."""
    rows = [
        (person, week, goal, met_minutes, answer, bool({"illness", "weather"} & set(marks)), "partial" in marks)
        for person, weeks in enumerate(people)
        for week, (goal, met_minutes, answer, *marks) in (enumerate(weeks) if weeks else [(-1, (None, None, None))])
    ]
    names = "person", "week", "goal", "met_minutes", "self_efficacy", "hindered", "partial"
    columns = dict(zip(names, np.array(rows, dtype=float).T, strict=True))
    return History.from_rows(columns | {"week": columns["week"].astype(int)}, most_weeks)


def decisions_for(*people, tables=None, settings=SETTINGS, most_weeks=26, **circumstances):
    ill = np.array([bool(weeks) and "illness" in weeks[-1] for weeks in people])
    now = Circumstances.ordinary(ill)._replace(**{name: np.array(values) for name, values in circumstances.items()})
    return decide(history(*people, most_weeks=most_weeks), now, tables or prior_tables(), settings)


def random_people(rng, count, most_weeks):
    """Anything that an app might record, sensible or not."""

    def week():
        goal = rng.choice([None, 0, 50, 120, 120, 240, 240, 300, 360, 360, 480, 480, 599, 600, 600, 1000])
        met_minutes = rng.choice([None, 0, goal, rng.uniform(0, 900), rng.uniform(0, 900), 5000])
        marks = [[], [], [], ["illness"], ["weather"]][rng.integers(5)] + ["partial"] * (rng.random() < 0.2)
        return goal, met_minutes, rng.choice([None, 2.5, rng.uniform(1, 4)]), *marks

    return [[week() for _ in range(rng.integers(most_weeks + 1))] for _ in range(count)]


def shaken_tables(rng, spread):
    """The priors with every cell scaled at random, so that no two profiles or rows agree."""
    return Tables(*(normalised(table * rng.lognormal(0, spread, table.shape)) for table in prior_tables()))
