from datetime import date, datetime, timedelta

import numpy as np
import pytest

from tests.sandbox import Sandbox

START = datetime(2026, 3, 2, 9)
COLUMNS = "moderate_minutes, vigorous_minutes, met_minutes, wear_minutes"


def samples(user, rates, seconds_apart=60, device="watch", start=START):
    times = [start + timedelta(seconds=seconds_apart * n) for n in range(len(rates))]
    return [
        {"user_id": user, "ts": ts, "day": ts.date(), "bpm": float(bpm), "device_id": device}
        for ts, bpm in zip(times, rates, strict=True)
    ]


def summary(user, moderate, vigorous):
    return {"user_id": user, "day": START.date(), "moderate_minutes": moderate, "vigorous_minutes": vigorous}


def put_users(box, *users):
    box.put("known_users", [{"is_excluded": False, **user} for user in users])


def build(box, day="2026-03-08"):
    return box.build("users", "activity_daily", day=day)


HEART_RATE = {
    "watch and ring": samples("watch and ring", [125] * 30) + samples("watch and ring", [125] * 30, device="ring"),
    "at 255": samples("at 255", [255] * 10),
    "at 0": samples("at 0", [0] * 10),
    "dropout": samples("dropout", [130, 0, 130], seconds_apart=20),
    "busy watch": samples("busy watch", [150] * 12, 5) + samples("busy watch", [100], device="ring"),
    "thresholds": samples("thresholds", [24.9, 25, 115.1, 115.2, 138.5, 138.6, 230, 230.1], device=None),
    "both": samples("both", [70] * 5),
    "no age": samples("no age", [125] * 5),
    "no age, both": samples("no age, both", [125] * 5),
    "broken sensor": samples("broken sensor", [255] * 5),
}


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("activity"))
    put_users(box, *({"user_id": user, "age": 40} for user in HEART_RATE if not user.startswith("no age")))
    box.put("heart_rate", [row for rows in HEART_RATE.values() for row in rows])
    summarised = "both", "no age, both", "broken sensor", "summary"
    box.put("activity_summaries", [summary(user, 10.5, 2) for user in summarised])
    return {user: tuple(rest) for user, *rest in build(box).rows(f"SELECT user_id, {COLUMNS} FROM activity_daily")}


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ("watch and ring", (30, 0, 120, 30)),
        ("at 255", None),
        ("at 0", None),
        ("dropout", (1, 0, 4, 1)),
        ("busy watch", (1, 0, 4, 1)),
        ("thresholds", (2, 2, 24, 6)),
        ("both", (0, 0, 0, 5)),
        ("no age", (None, None, None, 5)),
        ("no age, both", (10.5, 2, 58, 5)),
        ("broken sensor", (10.5, 2, 58, None)),
        ("summary", (10.5, 2, 58, None)),
    ],
)
def test_a_day(days, user, expected):
    assert days.get(user) == expected


def test_thresholds_follow_the_birthday(tmp_path):
    box = Sandbox(tmp_path, checks=False)
    put_users(box, {"user_id": "u", "birth_date": date(1986, 3, 3), "age": 20})
    box.put("heart_rate", samples("u", [115.5] * 2, seconds_apart=86_400))
    assert build(box).rows("SELECT age, moderate_minutes FROM activity_daily ORDER BY day") == [(39, 0), (40, 1)]


def test_late_samples_and_a_corrected_age_give_the_same_as_a_rebuild(tmp_path):
    rng = np.random.default_rng(0)
    early, late = (
        [row for user in "abc" for row in samples(user, rng.integers(0, 256, 300), 3000, device)]
        for device in ("watch", "ring")
    )
    late = late[250:300]
    ages = [{"user_id": "a", "age": 30}, {"user_id": "b", "age": 70}, {"user_id": "c", "age": 50}]
    nightly, fresh = (
        Sandbox(tmp_path / "nightly", checks=False),
        Sandbox(tmp_path / "fresh", "shards = 2", checks=False),
    )

    put_users(nightly, ages[0], {"user_id": "b", "age": 20})
    build(nightly.put("heart_rate", early), "2026-03-13")
    put_users(nightly, *ages)
    build(nightly, "2026-03-14")
    build(nightly.put("heart_rate", late, append=True), "2026-03-15")
    put_users(fresh, *ages)
    build(fresh.put("heart_rate", early + late), "2026-03-15")

    everything = "FROM activity_daily ORDER BY ALL"
    assert nightly.rows(everything) == fresh.rows(everything)
    assert nightly.rows("SELECT count(met_minutes) FROM activity_daily") == [(33,)]
