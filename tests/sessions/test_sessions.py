import csv
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from tests.sandbox import Sandbox
from tests.sessions.histories import day, event, random_events, sessions_of, table


def build(folder, events, config="", through="2024-12-31"):
    return Sandbox(folder, config, checks=False).put("events", table(events)).build("sessions", day=through)


def sizes(lake):
    return [size for (size,) in lake.rows("SELECT n_events FROM sessions ORDER BY started_at, n_events")]


@pytest.mark.parametrize(
    ("second", "config", "expected"),
    [("10:30:00", "", [2]), ("10:30:00.001", "", [1, 1]), ("10:05:01", "sessions.gap_minutes = 5", [1, 1])],
)
def test_only_more_than_the_gap_splits(tmp_path, second, config, expected):
    assert sizes(build(tmp_path, [event("2024-01-01 10:00"), event(f"2024-01-01 {second}")], config)) == expected


def test_a_session_that_crosses_midnight_between_runs_keeps_its_id(tmp_path):
    lake = build(tmp_path, [event("2024-01-01 23:50")], through="2024-01-01")
    [(session_id,)] = lake.rows("SELECT session_id FROM sessions")
    lake.put("events", table([event("2024-01-02 00:10")]), append=True).build("sessions", day="2024-01-02")
    assert lake.rows("SELECT session_id, day, last_day, n_events FROM sessions") == [(session_id, day(0), day(1), 2)]


def test_an_event_a_month_late_merges_two_sessions_and_corrects_the_day(tmp_path):
    lake = Sandbox(tmp_path).put("events", table([event("2024-01-01 10:00"), event("2024-01-01 10:50")]))
    figures = "SELECT sessions, actions, connection_seconds FROM user_daily"
    assert lake.build("user_daily", day="2024-01-31").rows(figures) == [(2, 2, 0)]
    lake.put("events", table([event("2024-01-01 10:25")]), append=True)
    assert lake.build("user_daily", day="2024-02-01").rows(figures) == [(1, 3, 3000)]


def test_a_sources_session_is_kept_over_any_silence_and_apart_from_others(tmp_path):
    first = [event("2024-01-01 10:00", source_session_id=name) for name in ("a", "b", None)]
    lake = build(tmp_path, first, through="2024-02-29")
    lake.put("events", table([event("2024-03-01 10:00", source_session_id="a")]), append=True)
    assert sizes(lake.build("sessions", day="2024-03-01")) == [1, 1, 2]
    assert lake.rows("SELECT count(DISTINCT session_id) FROM sessions") == [(3,)]


def test_a_night_leaves_out_the_tail_of_a_session_that_it_keeps(tmp_path):
    nights = [event(f"2024-01-{ts}", user) for user, ts in [("ann", "01 23:50"), ("ann", "02 00:10")]]
    nights += [event("2024-01-02 23:50", "bob")]
    lake = build(tmp_path, nights, through="2024-01-02")
    lake.put("events", table([event("2024-01-03 00:10", "bob")]), append=True)
    assert sizes(lake.build("sessions", day="2024-01-03")) == [2, 2]


def test_events_without_screens_give_empty_lists(tmp_path):
    lake = build(tmp_path, [event("2024-01-01 10:00")])
    assert lake.rows("SELECT screens, screen_seconds FROM sessions") == [([], [])]


@pytest.mark.parametrize("seed", range(2))
def test_sessions_equal_the_rule_applied_an_event_at_a_time(tmp_path, seed):
    events = random_events(seed)
    expected = []
    for session in sessions_of(events):
        shown = [row for row in session if row["screen"]]
        seconds = [pytest.approx((b["ts"] - a["ts"]).total_seconds()) for a, b in pairwise(shown)] + [None] * bool(
            shown
        )
        first, last = session[0], session[-1]
        times = first["ts"], last["ts"], first["day"], last["day"]
        expected.append(
            (
                first["user_id"],
                first["source_session_id"] or "",
                *times,
                len(session),
                [row["screen"] for row in shown],
                seconds,
            )
        )
    found = build(tmp_path, events, f"shards = {seed + 1}").rows("""
        SELECT user_id, coalesce(source_session_id, ''), started_at, ended_at, day, last_day, n_events,
            screens, screen_seconds
        FROM sessions ORDER BY 1, 2, 3""")
    assert found == sorted(expected, key=lambda row: row[:3])


def test_start2cycle_has_its_known_number_of_sessions(tmp_path, shared):
    with (shared / "data/start2cycle/raw_data.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["userId"] != "undefined"]
    events = [
        event(
            datetime.fromtimestamp(int(row["timestamp"]) / 1000, UTC).replace(tzinfo=None),
            row["userId"],
            screen=row["event_target"],
        )
        for row in rows
    ]
    counts = "SELECT count(*), sum(n_events), count_if(screens[1] = 'coach') FROM sessions"
    assert build(tmp_path, events).rows(counts) == [(868, 4662, 668)]
