"""Outages, passive events, automated accounts and people older than the log, as the churn models see them."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from tests.churn.planted import DAY, QUICK_CONFIG, ago, events, logins
from tests.sandbox import Sandbox

LOGINS = logins(700, days=400)
RISK = "SELECT user_id, churn_probability FROM churn_risk"


def lake_of(folder, rows, spells=(), tables=("churn_risk",), **supplied):
    lake = Sandbox(folder, QUICK_CONFIG, checks=False).put("events", rows).put("unobserved_spells", list(spells))
    for name, content in {"session_clusters": (), "clusters": (), "churn_definitions": (), **supplied}.items():
        lake.put(name, content)
    return lake.build(*tables, day=DAY)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return dict(lake_of(tmp_path_factory.mktemp("clean"), events(LOGINS)).rows(RISK))


def test_a_35_day_hole_leaves_the_risk_about_as_it_was(clean, tmp_path):
    first, last = ago(110, 76)
    seen = {user: [day for day in days if not first <= day <= last] for user, days in LOGINS.items()}
    hidden = [user for user, days in seen.items() if days and days[0] < first]
    spells = [{"feed": "events", "user_id": user, "first_day": first, "last_day": last} for user in hidden]
    holed = dict(lake_of(tmp_path, events(seen), spells).rows(RISK))
    active = [user for user in clean if (DAY - LOGINS[user][-1]).days <= 1]
    assert np.mean([holed[user] for user in active]) == pytest.approx(np.mean([clean[u] for u in active]), rel=0.25)


def test_passive_events_and_an_automated_account_change_no_forecast(clean, tmp_path):
    pushes = events({user: [day + timedelta(days=n) for day in days for n in (0, 3)] for user, days in LOGINS.items()})
    pushes = pushes.assign(is_passive=True, event="push", ts=pushes["ts"] + pd.Timedelta(hours=1))
    rows = pd.concat([events(LOGINS | {"bot": ago(*range(100, 300))}), pushes[pushes["day"] <= DAY]])
    lake = lake_of(tmp_path, rows, automated_users=[{"user_id": "bot", "first_day": ago(299)[0]}])
    assert dict(lake.rows(RISK)) == clean


def test_unobserved_days_churn_nobody_and_people_older_than_the_log_enter_late(tmp_path):
    """Lifetimes have a median of 42 days. Those who are still there when the log begins are the long-lived."""
    random, found, signed_up = np.random.default_rng(0), {"hidden": ago(45, 40), "gone": ago(45, 41)}, []
    for n in range(2500):
        start, lasts = int(random.integers(0, 900)), int(42 * random.lognormal(0, 1.2))
        if days := [day for day in {*range(start, start - lasts, -7), start - lasts} if 0 <= day < 150]:
            found[f"u{n}"] = ago(*days)
            signed_up.append({"user_id": f"u{n}", "signed_up": ago(start)[0], "is_excluded": False})
    spells = [
        {"feed": "events", "user_id": u, "first_day": ago(20)[0], "last_day": ago(11)[0]} for u in ("hidden", "gone")
    ]
    lake = lake_of(tmp_path, events(found), spells, ["users", "user_lifetimes"], known_users=signed_up)

    churned = dict(lake.rows("SELECT user_id, churned FROM user_lifetimes"))
    assert (churned["hidden"], churned["gone"]) == (False, True)
    assert lake.rows("SELECT days_since_login, observed_silent_days FROM churn_risk WHERE user_id = 'hidden'") == [
        (40, 30)
    ]
    curve = "SELECT min(survival) FROM survival_curves WHERE breakdown = 'all' AND lifetime_days <= ?"
    assert [lake.rows(curve, [days])[0][0] for days in (42, 139, 463)] == pytest.approx([0.5, 0.16, 0.023], abs=0.05)
    [(longest, n_forecast)] = lake.rows(
        "SELECT max(lifetime_days), count(curve) FROM user_lifetimes WHERE started_on < first_day"
    )
    assert longest > 500 and n_forecast > 20
