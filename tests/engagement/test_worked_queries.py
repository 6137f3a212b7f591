"""The manual's queries on the small demo, against figures worked out here from its events."""

import re
from collections import Counter, defaultdict
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from statistics import mean
from types import SimpleNamespace

import pytest

from tests.lakes import LAST_DAY

PAGE = (Path(__file__).resolve().parents[2] / "docs/queries.md").read_text()
QUERIES = dict(enumerate(re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL), 1))
EVENTS = """
SELECT user_id, ts, day, screen, event, attributes['platform'] FROM events
WHERE NOT is_passive AND user_id NOT IN (SELECT user_id FROM automated_users) ORDER BY ts, tiebreak"""
FUNNEL = ["welcome", "lesson", "quiz", "quiz_passed"]


@pytest.fixture(scope="module")
def app(sunday):
    app = SimpleNamespace(events=defaultdict(list), days=defaultdict(set), platform={})
    for user, ts, day, screen, event, platform in sunday.rows(EVENTS):
        app.events[user].append((ts, day, screen, event))
        app.days[user].add(day)
        app.platform[user] = platform
    app.first = {user: min(days) for user, days in app.days.items()}
    app.answer = lambda number: sunday.rows(QUERIES[number])
    app.active = lambda last, n: {u for u, days in app.days.items() if any(0 <= (last - d).days < n for d in days)}
    return app


def first_attempt(events):
    """The day of entry, and the steps taken within 14 days of it."""
    taken = []
    for ts, day, *names in events:
        if len(taken) < 4 and FUNNEL[len(taken)] in names and (not taken or ts - taken[0][0] <= timedelta(14)):
            taken.append((ts, day))
    return (taken[0][1], len(taken)) if taken else (None, 0)


@pytest.mark.parametrize("number", QUERIES)
def test_each_query_has_an_answer(app, number):
    assert app.answer(number)


def test_active_users_and_platforms(app):
    dau, wau, mau = (app.active(LAST_DAY, n) for n in (1, 7, 30))
    assert app.answer(1)[0][:4] == (LAST_DAY, len(dau), len(wau), len(mau))
    assert app.answer(11) == [
        (name, *(sum(app.platform[user] == name for user in users) for users in (wau, mau)))
        for name in ("android", "ios")
    ]


def test_the_retention_triangle(app):
    start, size, second_month, *_ = app.answer(2)[0]
    cohort = [user for user, first in app.first.items() if first.replace(day=1) == start]
    back = [any(day.month == start.month % 12 + 1 for day in app.days[user]) for user in cohort]
    assert (size, second_month) == (len(cohort), pytest.approx(mean(back), abs=0.0051))


def test_gains_and_losses(app):
    start, new, resurrected, dormant, _ = app.answer(3)[0]
    now, before = app.active(start + timedelta(6), 7), app.active(start - timedelta(1), 7)
    assert (new + resurrected, dormant) == (len(now - before), len(before - now))


def test_exits(app):
    exits = Counter()
    for events in app.events.values():
        last = "(start)"
        for (ts, _, screen, _), following in pairwise([*events, None]):
            last = screen or last
            if following is None or following[0] - ts > timedelta(minutes=30):
                exits[last] += 1
                last = "(start)"
    assert [row[:2] for row in app.answer(5)] == [(screen, exits[screen]) for screen, *_ in app.answer(5)]


def test_the_experiment(app, sunday):
    arms = sunday.rows("SELECT user_id, value FROM user_attributes WHERE attribute = 'arm'")
    back = defaultdict(list)
    for user, arm in arms:
        if app.first.get(user, LAST_DAY) < LAST_DAY:
            back[arm].append(app.first[user] + timedelta(1) in app.days[user])
    [row] = [row[1:4] for row in app.answer(12) if row[0] == "retention_1d"]
    assert row == pytest.approx((len(back["new"]), mean(back["old"]), mean(back["new"])))


def test_the_release(app, sunday):
    [(released,)] = sunday.rows("SELECT release_day FROM releases WHERE release = '4.2'")
    everything = QUERIES[13].replace("LIMIT 10", "")
    [row] = [row[5:7] for row in sunday.rows(everything) if row[:3] == ("all", "activity", "active_users")]
    assert row == (len(app.active(released - timedelta(1), 7)), len(app.active(released + timedelta(6), 7)))


def test_staying(app, sunday):
    screen, n_users, stayed_with, *_ = app.answer(14)[0]
    older = {user for (user,) in sunday.rows("SELECT user_id FROM user_segments WHERE before_log")}
    stayed = [
        any(7 <= (day - first).days < 35 for day in app.days[user])
        for user, first in app.first.items()
        if user not in older and (LAST_DAY - first).days >= 34
        if any(seen == screen and (day - first).days < 7 for _, day, seen, _ in app.events[user])
    ]
    assert (n_users, stayed_with) == pytest.approx((len(stayed), mean(stayed)))


def test_the_funnel_by_month_and_its_stops(app):
    attempts = [attempt for attempt in map(first_attempt, app.events.values()) if attempt[1]]
    for month, entered, finished, _ in app.answer(15):
        steps = [step for day, step in attempts if day.replace(day=1) == month]
        assert (entered, finished) == (len(steps), steps.count(4))
    stops = Counter()
    for step, _, _, users, _ in app.answer(16):
        stops[step] += users
    assert stops == Counter(step for day, step in attempts if step < 4 and (LAST_DAY - day).days >= 14)
