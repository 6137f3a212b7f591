from datetime import timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean

from pulsepath.churn.features import Features
from pulsepath.engine.draft import Request
from pulsepath.engine.night import Night
from pulsepath.engine.units import open_run
from tests.churn.planted import DAY, K, ago, events, logins
from tests.sandbox import Sandbox

LOGINS = logins(40, seed=5)
MONDAY = DAY - timedelta(days=56)
LOGINS["u1"] = [MONDAY + timedelta(days=n) for n in (0, 1, 5, 12)]
ACTIVITY = [
    {"user_id": "u1", "day": MONDAY + timedelta(days=n), "met_minutes": 10.0 * n, "steps": 1000 * n} for n in range(20)
]
SPELLS = [(user, *ago(n + 4, n)) for user in list(LOGINS)[2::2] for n in (10, 35, 70, 80)]
UNOBSERVED = {(user, day) for user, first, last in SPELLS for day in pd.date_range(first, last).date}
LOGINS = {user: seen for user, days in LOGINS.items() if (seen := [d for d in days if (user, d) not in UNOBSERVED])}
FEATURES = Features(K, session_types=[1, 2], attributes=[("plan", False), ("age", True)])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("features"), checks=False)
    types = [{"user_id": "u1", "day": day, "cluster_id": n} for day, n in zip(LOGINS["u1"], (1, 1, 2, 2), strict=True)]
    sandbox.put("activity_daily", ACTIVITY).put("session_clusters", types)
    sandbox.put("goals_given", [{"user_id": "u1", "week_start": MONDAY, "goal_met_minutes": 420}])
    stated = [("plan", "solo", -99), ("plan", "coached", 6), ("age", "41", 6)]
    sandbox.put(
        "user_attributes",
        [{"user_id": "u1", "attribute": a, "value": v, "valid_from": MONDAY + timedelta(days=n)} for a, v, n in stated],
    )
    sandbox.put("uninstalls", [{"user_id": "u1", "day": MONDAY + timedelta(days=6)}])
    sandbox.put(
        "unobserved_spells", [{"feed": "events", "user_id": u, "first_day": a, "last_day": b} for u, a, b in SPELLS]
    )
    sandbox.put("events", events(LOGINS, through=MONDAY)).build("login_traits", day=MONDAY)
    later = events(LOGINS).query("day > @MONDAY")
    sandbox.put("events", later, append=True).build(
        "past_references", "login_traits", "exercise_weeks", "memberships", day=DAY
    )
    draft = Night(sandbox.config, sandbox.store, Request(DAY), "test").prepare()
    with open_run(draft, draft.catalog.unit_of("survival_curves")) as run:
        yield run


def observed(user, after, through):
    return sum((user, after + timedelta(days=n + 1)) not in UNOBSERVED for n in range((through - after).days))


def test_sampled_features_and_outcomes_match_brute_force(run):
    known_on = DAY - timedelta(days=20)
    training, _ = FEATURES.risk_sample(run, known_on)
    expected = []
    for user, days in sorted(LOGINS.items()):
        for day in pd.date_range(days[0], known_on, inclusive="left").date:
            past, coming = [d for d in days if d <= day], [d for d in days if day < d <= known_on]
            gaps, silent = [observed(user, *pair) for pair in pairwise(past)], observed(user, past[-1], day)
            knowable = observed(user, past[-1], past[-1] + timedelta(days=K + 7)) >= K
            if silent < K and day < known_on and (user, day) not in UNOBSERVED and knowable:
                ages = [observed(user, login, day) for login in past]
                windows = [sum(age < length for age in ages) for length in (7, 90)]
                means = [gaps[-1], np.mean(gaps), gmean(gaps)] if gaps else [np.nan] * 3
                means += [gaps[-2] if len(gaps) > 1 else np.nan, len(past)]
                outcome = observed(user, past[-1], coming[0]) if coming else np.nan
                expected.append([silent, len(past), len(past) / (ages[0] + 1), *windows, *means, outcome])
    names = "days_since_login login_days loyalty_index actions_7d login_days_90d last_gap_days mean_gap_days"
    names += " typical_gap_days gap_before_days actions_ever"
    found = training.select(names.split()).assign(outcome=training.about["next_gap_days"])
    np.testing.assert_allclose(found.to_numpy(float, na_value=np.nan), expected, rtol=1e-3)


def test_exercise_goals_session_types_and_attributes_are_as_they_stood(run):
    rows = FEATURES.of(run, f"SELECT 'u1' AS user_id, DATE '{MONDAY}' + unnest([5, 6, 12]) AS day")
    names = "met_minutes_7d daily_steps_7d last_week_goal session_type_1_share uninstalled quantity_age"
    expected = [[150, 2500, np.nan, 2 / 3, 0, np.nan], [210, 3000, 420, 2 / 3, 1, 41], [630, 9000, 420, 0.5, 0, 41]]
    np.testing.assert_allclose(rows.select(names.split()), expected, rtol=1e-6)
    assert pd.factorize(rows.features["attribute_plan"])[0].tolist() == [0, 1, 1]


def test_lifetime_intervals_tile_the_follow_up_within_the_cap(run):
    rows = FEATURES.lifetime_sample(run, most=100).about
    assert 70 < len(rows) <= 100
    for user, intervals in rows.groupby("user_id"):
        end = next(day for day in ago(*range(99)) if observed(user, day, DAY) == K)
        first, last = LOGINS[user][0], LOGINS[user][-1]
        assert [0, *intervals["exit"]] == [*intervals["entry"], (min(last, end) - first).days + 1]
        assert set(intervals["churned"]) == {last <= end}
