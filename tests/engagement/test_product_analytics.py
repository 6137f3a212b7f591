"""Active users, lifecycle, retention and funnels, against sets of users."""

from collections import defaultdict
from datetime import timedelta
from statistics import median

import pytest

from tests.sandbox import Sandbox
from tests.sessions.histories import day, event, random_events, table

EVENTS, LAST = random_events(5, users=40), day(130)
STEPS = ["home", "quiz", "quiz", "lesson_1"]
CONFIG = f"""
shards = 2
engagement.retention_periods = 12
engagement.funnels.study = {{ within_days = 1.5, steps = [{", ".join(f'{{ screen = "{name}" }}' for name in STEPS)}] }}
"""
START_OF = {
    "day": lambda today: today,
    "week": lambda today: today - timedelta(days=today.weekday()),
    "month": lambda today: today.replace(day=1),
}
SEGMENTS = {
    name: [row for row in EVENTS if name in ("all", row["segment"] or "unknown")]
    for name in ("all", "alone", "north", "south", "unknown")
}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    lake = Sandbox(tmp_path_factory.mktemp("lake"), CONFIG).put("events", table(EVENTS))
    return lake.build("active_users", "lifecycle", "retention", "funnels", day=LAST)


def active_in_periods(segment, period):
    """[(start, users, whether it is over)], from the segment's first period."""
    start_of, active = START_OF[period], defaultdict(set)
    for row in SEGMENTS[segment]:
        active[start_of(row["day"])].add(row["user_id"])
    starts = sorted({start_of(day(number)) for number in range(131) if day(number) >= min(active)})
    return [(start, active[start], start < start_of(day(131))) for start in starts]


def shown_from(segment, period):
    """`unknown` has no rows until another segment has a user."""
    first_named = min(row["day"] for row in EVENTS if row["segment"])
    return START_OF[period](first_named if segment == "unknown" else day(0))


@pytest.mark.parametrize("segment", SEGMENTS)
def test_active_users(lake, segment):
    days, expected = active_in_periods(segment, "day"), []
    for index, (today, _, _) in enumerate(days):
        dau, wau, mau = (len(set().union(*(users for _, users, _ in days[: index + 1][-n:]))) for n in (1, 7, 30))
        expected += [(today, segment, dau, wau, mau, dau / mau if mau else None)] * (
            today >= shown_from(segment, "day")
        )
    assert lake.rows("FROM active_users WHERE segment = ? ORDER BY day", [segment]) == expected


@pytest.mark.parametrize("period", START_OF)
def test_lifecycle(lake, period):
    expected = []
    for segment in SEGMENTS:
        seen, before = set(), set()
        for start, now, over in active_in_periods(segment, period):
            groups = now, now - seen, now & before, (now & seen) - before, before - now
            expected += [(period, start, segment, *map(len, groups), over)] * (start >= shown_from(segment, period))
            seen, before = seen | now, now
    assert lake.rows("FROM lifecycle WHERE period = ? ORDER BY segment, period_start", [period]) == expected


@pytest.mark.parametrize("period", START_OF)
def test_retention(lake, period):
    expected = []
    for segment in SEGMENTS:
        periods, seen = active_in_periods(segment, period), set()
        for index, (start, users, _) in enumerate(periods):
            cohort, seen = users - seen, seen | users
            for since, (_, later, over) in enumerate(periods[index : index + 13] if cohort else []):
                back = len(cohort & later)
                expected.append((period, segment, start, since, len(cohort), back, back / len(cohort), over))
    assert lake.rows("FROM retention WHERE period = ? ORDER BY ALL", [period]) == expected


def first_completions(events):
    """{step: seconds taken}, by trying the funnel from every one of a user's events."""
    events, best = sorted(events, key=lambda row: (row["ts"], row["tiebreak"])), {}
    for index, start in enumerate(events):
        step = 0
        for position, row in enumerate(events[index:] if start["screen"] == STEPS[0] else [], index):
            if step < len(STEPS) and row["screen"] == STEPS[step] and row["ts"] - start["ts"] <= timedelta(days=1.5):
                step += 1
                attempt = position, (row["ts"] - start["ts"]).total_seconds()
                best[step] = min(best.get(step, attempt), attempt)
    return {step: seconds for step, (_, seconds) in best.items()}


@pytest.mark.parametrize("segment", SEGMENTS)
def test_funnel(lake, segment):
    events = SEGMENTS[segment]
    users = [
        first_completions([row for row in events if row["user_id"] == user])
        for user in {row["user_id"] for row in events}
    ]
    times = [[user[step] for user in users if step in user] for step in range(1, len(STEPS) + 1)]
    found = lake.rows(
        "SELECT step_name, users, conversion, median_seconds FROM funnels WHERE segment = ? ORDER BY step", [segment]
    )
    assert found == [
        (
            name,
            len(taken),
            len(taken) / len(times[0]) if times[0] else None,
            pytest.approx(median(taken)) if taken else None,
        )
        for name, taken in zip(STEPS, times, strict=True)
    ]


def test_a_funnel_takes_the_attempt_that_is_still_in_time(tmp_path):
    config = 'engagement.funnels.buy = { within_days = 1, steps = [{ screen = "a", name = "Look" }, { screen = "b" }] }'
    visits = {"again": ["01 a", "05 a", "06 b"], "slow": ["01 a", "03 b"], "backwards": ["01 b", "02 a"]}
    events = [event(f"2024-01-{visit[:2]} 10:00", user, screen=visit[-1]) for user in visits for visit in visits[user]]
    lake = Sandbox(tmp_path, config, checks=False).put("events", table(events)).build("funnels", day=day(6))
    assert lake.rows("SELECT step_name, users, step_conversion, median_seconds FROM funnels ORDER BY step") == [
        ("Look", 3, None, 0),
        ("b", 1, 1 / 3, 86400),
    ]
