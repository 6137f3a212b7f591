from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from pulsepath.goals.measuring import daily
from tests.sandbox import Sandbox

START = datetime(2026, 3, 2, 9)
COLUMNS = "moderate_minutes, vigorous_minutes, met_minutes, wear_minutes, steps, source"


def samples(user, rates, seconds_apart=60, device="watch", start=START):
    times = [start + timedelta(seconds=seconds_apart * n) for n in range(len(rates))]
    return [
        {"user_id": user, "ts": ts, "day": ts.date(), "bpm": float(bpm), "device_id": device}
        for ts, bpm in zip(times, rates, strict=True)
    ]


def at(minutes):
    return START + timedelta(minutes=minutes)


def timed(user, start, minutes, **more):
    return {"user_id": user, "ts": at(start), "day": at(start).date(), "ended_at": at(start + minutes), **more}


def workout(user, start=0, minutes=30.0, **more):
    return timed(user, start, minutes, **more) | {"minutes": minutes}


def summary(user, moderate, vigorous, steps=None):
    minutes = {"moderate_minutes": moderate, "vigorous_minutes": vigorous}
    return {"user_id": user, "day": START.date(), **minutes, "steps": steps}


def put_users(box, *users):
    box.put("known_users", [{"is_excluded": False, "opted_out": False, **user} for user in users])


def build(box, day="2026-03-08"):
    return box.build("users", "activity_daily", day=day)


MIDNIGHT = 15 * 60
HEART_RATE = [
    *samples("watch and ring", [125] * 30),
    *samples("watch and ring", [125] * 30, device="ring"),
    *samples("at 255", [255] * 10),
    *samples("at 0", [0] * 10),
    *samples("dropout", [130, 0, 130], seconds_apart=20),
    *samples("busy watch", [150] * 12, 5),
    *samples("busy watch", [100], device="ring"),
    *samples("thresholds", [24.9, 25, 115.1, 115.2, 138.5, 138.6, 230, 230.1], device=None),
    *samples("every 5", [125] * 6, 300, start=at(0.5)),
    *samples("every 30", [125] * 3, 1800),
    *(timed("intervals", start, 10 - 1 / 60, bpm=125.0) for start in (0, 10, 20)),
    *samples("a hole", [125] * 20),
    *samples("a hole", [125] * 5, start=at(28)),
    *samples("faster in a workout", [70] * 24, 300, start=at(-120)),
    *samples("faster in a workout", [125] * 360, 5),
    *samples("faster in a workout", [70] * 24, 300, start=at(34)),
    *samples("one pulse", [62]),
    *samples("no age", [125] * 5),
    *samples("no age, both", [125] * 5),
    *samples("broken sensor", [255] * 5),
    *samples("beta blockers", [95] * 30),
    *samples("everything", [125] * 30),
    *samples("flat", [119, 121, 120] * 120),
    *samples("long hike", [120, 135, 126, 118] * 90),
    *samples("flat all night", [120] * 300, start=at(MIDNIGHT - 150)),
    *samples("midnight", [125] * 40, start=at(MIDNIGHT - 10)),
]
STEPS = [
    *(timed("pace", n, 1, steps=float(steps)) for n, steps in enumerate([99, 100, 129, 130])),
    *(timed("phone and watch", 0.5, 10, steps=700.0, device_id=device) for device in ("phone", "watch")),
    *(timed("bursts", n / 4, 0.25, steps=28.0) for n in range(8)),
    timed("day's total", 0, 600, steps=9000.0),
    timed("total at one time", 0, 1, steps=9000.0),
    timed("everything", 25, 10, steps=1100.0),
]
WORKOUTS = [
    workout("everything", activity="Walking"),
    workout("midnight", MIDNIGHT - 10),
    workout("unnamed", minutes=22.5),
    workout("run", activity="HKWorkoutActivityTypeRunning"),
    workout("run", activity="Outdoor run", device_id="phone"),
    workout("yoga", activity="YOGA"),
    workout("label", activity="running", intensity="Moderate"),
    workout("own rate", activity="walk", intensity="low", bpm=150.0),
    workout("no age, run", activity="trail_running", bpm=100.0),
]
SUMMARIES = [
    *(summary(user, 10.5, 2) for user in ("one pulse", "no age, both", "broken sensor", "two sources", "everything")),
    summary("two sources", 0, 0),
    summary("empty cell", 20, None),
    summary("steps alone", None, None, 5000),
    summary("in a drawer", 0, 0, 0),
    summary("all day", 1000, 0),
]
EXPECTED = {
    "watch and ring": (30, 0, 120, 30, None, "heart_rate"),
    "dropout": (1, 0, 4, 1, None, "heart_rate"),
    "busy watch": (1, 0, 4, 1, None, "heart_rate"),
    "thresholds": (2, 2, 24, 6, None, "heart_rate"),
    "every 5": (30, 0, 120, 30, None, "heart_rate"),
    "every 30": (30, 0, 120, 30, None, "heart_rate"),
    "intervals": (30, 0, 120, 30, None, "heart_rate"),
    "a hole": (25, 0, 100, 25, None, "heart_rate"),
    "faster in a workout": (30, 0, 120, pytest.approx(265, abs=15), None, "heart_rate"),
    "one pulse": (10.5, 2, 58, 1, None, "summary"),
    "no age": (None, None, None, 5, None, "heart_rate"),
    "no age, both": (10.5, 2, 58, 5, None, "summary"),
    "broken sensor": (10.5, 2, 58, None, None, "summary"),
    "beta blockers": (30, 0, 120, 30, None, "heart_rate"),
    "everything": (35, 0, 140, 30, 1100, "combined"),
    "flat": (None, None, None, 360, None, "heart_rate"),
    "flat all night": (150, 0, 600, 150, None, "heart_rate"),
    "long hike": (360, 0, 1440, 360, None, "heart_rate"),
    "midnight": (30, 0, 120, 10, None, "workouts"),
    "pace": (2, 1, 16, None, 458, "steps"),
    "phone and watch": (0, 0, 0, None, 700, "steps"),
    "bursts": (2, 0, 8, None, 224, "steps"),
    "day's total": (None, None, None, None, 9000, "steps"),
    "total at one time": (None, None, None, None, 9000, "steps"),
    "unnamed": (22.5, 0, 90, None, None, "workouts"),
    "run": (0, 30, 240, None, None, "workouts"),
    "yoga": (0, 0, 0, None, None, "workouts"),
    "label": (30, 0, 120, None, None, "workouts"),
    "own rate": (0, 30, 240, None, None, "workouts"),
    "no age, run": (0, 30, 240, None, None, "workouts"),
    "two sources": (10.5, 2, 58, None, None, "summary"),
    "empty cell": (20, 0, 80, None, None, "summary"),
    "steps alone": (None, None, None, None, 5000, "summary"),
    "in a drawer": (None, None, None, None, 0, "summary"),
    "all day": (None, None, None, None, None, "summary"),
}


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("activity"))
    aged = [user for user in EXPECTED if not user.startswith("no age")]
    put_users(box, *({"user_id": u, "age": 40, "max_heart_rate": 140 if u == "beta blockers" else None} for u in aged))
    box.put("heart_rate", HEART_RATE).put("step_counts", STEPS).put("recorded_workouts", WORKOUTS)
    return build(box.put("activity_summaries", SUMMARIES), START.date())


def test_days(box):
    found = box.rows(f"SELECT user_id, {COLUMNS} FROM activity_daily WHERE day = ?", [START.date()])
    assert {user: tuple(rest) for user, *rest in found} == EXPECTED
    assert box.rows("SELECT user_id FROM activity_daily WHERE implausible AND day = '2026-03-02' ORDER BY 1") == [
        ("all day",),
        ("flat",),
    ]


def test_minutes_after_midnight_are_not_counted_again_the_next_night(box):
    days = build(box).rows("SELECT moderate_minutes FROM activity_daily WHERE user_id = 'midnight' ORDER BY day")
    assert days == [(30,), (10,)]


def test_a_flat_stretch_is_followed_across_midnight(box):
    days = build(box).rows("SELECT implausible FROM activity_daily WHERE user_id = 'flat all night' ORDER BY day")
    assert days == [(False,), (True,)]


def test_thresholds_follow_the_birthday(tmp_path):
    box = Sandbox(tmp_path, checks=False)
    put_users(box, {"user_id": "u", "birth_date": date(1986, 3, 3), "age": 20})
    box.put("heart_rate", samples("u", [115.5] * 2, seconds_apart=86_400))
    assert build(box).rows("SELECT age, moderate_minutes FROM activity_daily ORDER BY day") == [(39, 0), (40, 1)]


def test_late_samples_and_a_corrected_age_give_the_same_as_a_rebuild(tmp_path, monkeypatch):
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
    monkeypatch.setattr(daily, "ROWS_AT_ONCE", 17)
    build(fresh.put("heart_rate", early + late), "2026-03-15")

    everything = "FROM activity_daily ORDER BY ALL"
    assert nightly.rows(everything) == fresh.rows(everything)
    assert nightly.rows("SELECT count(met_minutes) FROM activity_daily") == [(33,)]


def test_real_minutes_give_about_the_same_total_however_they_are_thinned(tmp_path, shared):
    minutes = pd.read_csv(shared / "data/fitabase/heartrate_minutes_4users.csv.gz", parse_dates=["Time"])
    rng, order = np.random.default_rng(0), np.arange(len(minutes))
    kept = {f"one in {n}": order % n == 0 for n in (1, 2, 5, 10)}
    kept["gaps of 1 to 10"] = np.isin(order, rng.integers(1, 11, len(order)).cumsum())
    kept |= {f"{share:.0%} at random": rng.random(len(order)) < share for share in (0.5, 0.3)}
    rows = pd.concat(minutes[keep].assign(user_id=name + "/" + minutes.Id.astype(str)) for name, keep in kept.items())
    box = Sandbox(tmp_path, checks=False)
    put_users(box, *({"user_id": user, "age": 40} for user in rows.user_id.unique()))
    box.put(
        "heart_rate",
        rows.assign(ts=rows.Time, day=rows.Time.dt.date, bpm=rows.HeartRate)[["user_id", "ts", "day", "bpm"]],
    )
    totals = "SELECT split_part(user_id, '/', 1), sum(met_minutes) FROM activity_daily GROUP BY ALL"
    found = dict(build(box, "2016-05-31").rows(totals))
    whole = 4 * (minutes.HeartRate >= 115.2).sum() + 4 * (minutes.HeartRate >= 138.6).sum()
    assert found == dict.fromkeys(kept, pytest.approx(whole, rel=0.1))
