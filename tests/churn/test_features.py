from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from pulsepath.churn.features import Features
from pulsepath.engine.draft import Request
from pulsepath.engine.night import Night
from pulsepath.engine.units import open_run
from tests.churn.planted import DAY, K, events, logins
from tests.sandbox import Sandbox

LOGINS = logins(40, seed=5)
MONDAY = DAY - timedelta(days=56)
ACTIVITY = [{"user_id": "u1", "day": MONDAY + timedelta(days=n), "met_minutes": 10.0 * n} for n in range(20)]
FEATURES = Features(K, session_types=[1, 2])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    LOGINS["u1"] = [MONDAY + timedelta(days=n) for n in (0, 1, 5, 12)]
    sandbox = Sandbox(tmp_path_factory.mktemp("features"), checks=False).put("events", events(LOGINS))
    types = [{"user_id": "u1", "day": day, "cluster_id": n} for day, n in zip(LOGINS["u1"], (1, 1, 2, 2), strict=True)]
    sandbox.put("activity_daily", ACTIVITY).put("session_clusters", types)
    sandbox.put("goals_given", [{"user_id": "u1", "week_start": MONDAY, "goal_met_minutes": 420}])
    sandbox.build("gap_counts", "login_traits", day=DAY)
    draft = Night(sandbox.config, sandbox.store, Request(DAY), "test").draft
    with open_run(draft, draft.catalog.unit_of("churn_risk")) as run:
        yield run


def test_sampled_features_and_outcomes_match_brute_force(run):
    known_on = DAY - timedelta(days=20)
    training, _ = FEATURES.risk_sample(run, known_on)
    expected = []
    for _, days in sorted(LOGINS.items()):
        for day in pd.date_range(days[0], known_on, inclusive="left").date:
            past, coming = [d for d in days if d <= day], [d for d in days if day < d <= known_on]
            gaps, silent = [gap.days for gap in np.diff(past)], (day - past[-1]).days
            if silent < K and day < known_on:
                windows = [sum((day - d).days < length for d in past) for length in (7, 90)]
                means = [gaps[-1], np.mean(gaps)] if gaps else [np.nan] * 2
                outcome = (coming[0] - past[-1]).days if coming else np.nan
                expected.append([silent, len(past), len(past) / ((day - past[0]).days + 1), *windows, *means, outcome])
    names = "days_since_login login_days loyalty_index actions_7d login_days_90d last_gap_days mean_gap_days"
    found = training.select(names.split()).assign(outcome=training.about["next_gap_days"])
    np.testing.assert_allclose(found.to_numpy(float, na_value=np.nan), expected, rtol=1e-6)


def test_exercise_goals_and_session_types_are_as_they_stood(run):
    rows = FEATURES.of(run, f"SELECT 'u1' AS user_id, DATE '{MONDAY}' + unnest([5, 6]) AS day")
    found = rows.select(["met_minutes_7d", "last_week_goal_progress", "session_type_1_share"])
    np.testing.assert_allclose(found, [[150, np.nan, 2 / 3], [210, 0.5, 2 / 3]], rtol=1e-6)


def test_lifetime_intervals_tile_the_follow_up_within_the_cap(run):
    rows = FEATURES.lifetime_sample(run, most=100).about
    assert 70 < len(rows) <= 100
    end = DAY - timedelta(days=K)
    for user, intervals in rows.groupby("user_id"):
        first, last = LOGINS[user][0], LOGINS[user][-1]
        assert [0, *intervals["exit"]] == [*intervals["entry"], (min(last, end) - first).days + 1]
        assert set(intervals["churned"]) == {last <= end}
