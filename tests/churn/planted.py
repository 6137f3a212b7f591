"""Made-up users whose chance of churning is known."""

from datetime import date, timedelta

import numpy as np
import pandas as pd

from pulsepath.churn.user_days import UserDays
from pulsepath.config.churn import ChurnSettings
from pulsepath.tables.catalog import load_catalog

DAY = date(2025, 6, 30)
K = 31
QUICK = ChurnSettings(trees=15)
QUICK_CONFIG = "[churn]\ntrees = 10\nmax_training_rows = 4000\n"


def silences(n, first, last, seed):
    """User-days that come back on each day with the chance in `hazard`, and their true chance of churn."""
    random = np.random.default_rng(seed)
    hazard, silent = random.choice([0.01, 0.04, 0.15], n), random.integers(0, K, n)
    about = pd.DataFrame(
        {
            "user_id": [f"person-{seed}-{i}" for i in range(n)],
            "day": np.datetime64(first) + random.integers(0, (last - first).days + 1, n),
            "next_gap_days": silent + random.geometric(hazard),
            "chance_drawn": 1.0,
        }
    )
    features = pd.DataFrame(
        {
            "days_since_login": silent,
            "days_to_churn": K - silent,
            "login_days": random.integers(1, 50, n),
            "hazard": hazard,
            "last_screen": random.integers(0, 300, n).astype(str),
        }
    )
    return UserDays(about, features), (1 - hazard) ** (K - silent)


def shuffled(rows, seed=0):
    """The same silences, each with the outcome of another row that had been silent as long."""
    order = np.random.default_rng(seed).permutation(len(rows))
    features = rows.features.iloc[order].reset_index(drop=True)
    clock = ["days_since_login", "days_to_churn"]
    return UserDays(rows.about, features.assign(**{name: rows.features[name].to_numpy() for name in clock}))


def logins(n_users=400, days=200, last=DAY, seed=0):
    """Each user's login days: one-time visitors, and regulars who leave at a steady rate."""
    random, found = np.random.default_rng(seed), {}
    for user in range(n_users):
        start = int(random.integers(0, days))
        stay = 0 if random.random() < 0.35 else int(random.exponential(70))
        offsets = np.flatnonzero(np.r_[True, random.random(stay) < random.uniform(0.1, 0.9)]) + start
        found[f"u{user}"] = [last - timedelta(days=days - 1 - int(offset)) for offset in offsets if offset < days]
    return found


def ago(*days, day=DAY):
    return [day - timedelta(days=n) for n in days]


def events(login_days, through=date.max):
    rows = [(user, day) for user, days in login_days.items() for day in days if day <= through]
    frame = pd.DataFrame(rows, columns=["user_id", "day"])
    return frame.assign(
        ts=pd.to_datetime(frame["day"]) + pd.Timedelta(hours=12),
        is_passive=False,
        is_uninstall=False,
        tiebreak=[day.toordinal() for _, day in rows],
        segment=["north" if len(user) % 2 else "south" for user, _ in rows],
    )


def supply_empty(sandbox, *tables, but=()):
    """Stands an empty table in for each one that these read, so that nothing further upstream is built."""
    catalog = load_catalog(sandbox.config)
    for name in {name for table in tables for name in catalog.unit_of(table).upstream} - {*tables, *but}:
        if catalog.tables[name].refresh != "view":
            sandbox.put(name)
    return sandbox
