"""Events for tests: written out, or random with many edge cases."""

from datetime import date, datetime, time, timedelta

import numpy as np
import pyarrow as pa

FIRST_DAY = date(2024, 1, 1)
SCHEMA = pa.schema(
    {
        "user_id": pa.string(),
        "ts": pa.timestamp("us"),
        "day": pa.date32(),
        "screen": pa.string(),
        "event": pa.string(),
        "source_session_id": pa.string(),
        "segment": pa.string(),
        "properties": pa.map_(pa.string(), pa.string()),
        "tiebreak": pa.uint64(),
        "attributes": pa.map_(pa.string(), pa.string()),
        "source": pa.string(),
        "is_passive": pa.bool_(),
        "is_uninstall": pa.bool_(),
    }
)


def day(number):
    return FIRST_DAY + timedelta(days=int(number))


def event(ts, user_id="ann", **columns):
    ts = datetime.fromisoformat(ts) if isinstance(ts, str) else ts
    defaults = {"user_id": user_id, "ts": ts, "day": ts.date(), "properties": {}, "tiebreak": 0}
    defaults |= {"attributes": {}, "source": "app", "is_passive": False, "is_uninstall": False}
    return dict.fromkeys(SCHEMA.names) | defaults | columns


def logins(user_id, day_numbers, **columns):
    return [event(datetime.combine(day(number), time(12)), user_id, **columns) for number in day_numbers]


def table(events):
    return pa.Table.from_pylist(events, SCHEMA)


def random_events(seed, users=25, days=90):
    """Shuffled. Has ties, gaps of exactly 30 minutes, sessions over midnight, reused source sessions and time zones."""
    random = np.random.default_rng(seed)
    events = []
    for number in range(users):
        offset = timedelta(hours=int(random.integers(-11, 13)))
        segment = [None, "north", "south"][number % 3] if number else "alone"
        session_ids = [None, None, "a", "b"] if number % 5 == 1 else [None]
        first, last = np.sort(random.integers(0, days, 2))
        rate = random.choice([0.05, 0.2, 0.5, 1])
        for visit in (n for n in range(first, last + 1) if n == first or random.random() < rate):
            local = datetime.combine(day(visit), time(random.choice([0, 9, 23]), 40))
            for seconds in random.choice([0, 1.5, 60, 900, 1800, 1800.001], random.integers(1, 7)):
                local += timedelta(seconds=seconds)
                columns = {
                    "day": local.date(),
                    "screen": random.choice([None, "home", "lesson_1", "lesson_2", "quiz"]),
                    "source_session_id": random.choice(session_ids),
                    "segment": segment,
                    "properties": {"points": str(random.choice(["0.1", "2", "-1", "none"]))},
                    "tiebreak": int(random.integers(2**63)),
                }
                events.append(event(local - offset, f"user{number}", **columns))
    random.shuffle(events)
    return events


def sessions_of(events, gap=timedelta(minutes=30)):
    """The session rule, an event at a time."""
    sessions, latest = [], {}
    for row in sorted(events, key=lambda row: (row["ts"], row["tiebreak"])):
        stream = row["user_id"], row["source_session_id"]
        if stream not in latest or (stream[1] is None and row["ts"] - latest[stream][-1]["ts"] > gap):
            latest[stream] = []
            sessions.append(latest[stream])
        latest[stream].append(row)
    return sessions


def arriving_late(events, nights, seed):
    """For each night, the events that are new by then: each comes on its own day or, now and then, much later."""
    random = np.random.default_rng(seed)
    batches = {night: [] for night in nights}
    for row in events:
        due = [night for night in nights if night >= row["day"]]
        if due:
            batches[due[random.integers(len(due)) if random.random() < 0.002 else 0]].append(row)
    return batches
