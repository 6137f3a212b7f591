"""Every breakdown of active users, lifecycle, retention, funnels and chains, against sets of users."""

from collections import Counter, defaultdict
from datetime import timedelta
from functools import cache
from itertools import pairwise
from statistics import median

import numpy as np
import pyarrow as pa
import pytest

from tests.sandbox import Sandbox
from tests.sessions.histories import day, event, logins, random_events, sessions_of, table

LAST = day(130)
STEPS = ["home", "quiz", "quiz", "lesson_1"]
CONFIG = f"""
shards = 2
navigation.clusters.n_clusters = 1
engagement.retention_periods = 12
engagement.funnels.study = {{ within_days = 1.5, steps = [{", ".join(f'{{ screen = "{name}" }}' for name in STEPS)}] }}
"""
BREAKDOWNS = 'breakdowns = ["platform", "plan", ["segment", "platform"]]'
TABLES = ("active_users", "lifecycle", "retention", "funnels", "funnel_periods", "funnel_exits", "screens")
START_OF = {
    "day": lambda today: today,
    "week": lambda today: today - timedelta(days=today.weekday()),
    "month": lambda today: today.replace(day=1),
}

EVENTS = random_events(5, users=40)
RANDOM = np.random.default_rng(0)
# Platforms come from events, and go back and forth. Plans and some segments come from a users source.
PLATFORMS = {
    key: str(RANDOM.choice(["ios", "android", ""], p=[0.15, 0.05, 0.8]))
    for key in sorted({(row["user_id"], row["day"]) for row in EVENTS})
}
STATEMENTS = [
    {"user_id": f"user{number}", "attribute": attribute, "value": str(RANDOM.choice(values)), "valid_from": start}
    for attribute, values, step in (("plan", ["free", "paid"], 2), ("segment", ["north", "east"], 5))
    for number in range(0, 40, step)
    for start in (day(-40_000), day(RANDOM.integers(5, 40)), day(RANDOM.integers(40, 90)))
]


def rows_of(events, attributes=lambda row: {}):
    values = pa.array([attributes(row) for row in events], pa.map_(pa.string(), pa.string()))
    return (
        table(events).drop_columns([*{"attributes"} & set(table([]).column_names)]).append_column("attributes", values)
    )


def supplied(folder, config, through=LAST, checks=False):
    lake = Sandbox(folder, config, checks=checks).put("user_statements", STATEMENTS).put("unobserved_spells")
    return lake.put("events", between(day(-1), through))


def between(first, last):
    events = [row for row in EVENTS if first <= row["day"] <= last]
    return rows_of(events, lambda row: {"platform": PLATFORMS[row["user_id"], row["day"]]})


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """Built over three nights, so that it shows the incremental paths to be right too."""
    lake = supplied(tmp_path_factory.mktemp("lake"), BREAKDOWNS + CONFIG, day(58)).build(*TABLES, day=day(58))
    lake.put("events", between(day(59), day(61)), append=True).build(*TABLES, "transition_changes", day=day(61))
    lake.changes = found(lake, "from_screen, to_screen, n, previous_n, users", "transition_changes")
    lake.checks = True
    return lake.put("events", between(day(62), LAST), append=True).build(*TABLES, day=LAST)


@cache
def groups_of(user, today):
    def latest(history):
        return max((pair for pair in history if pair[0] <= today and pair[1]), default=(None, "unknown"))[1]

    def stated(name):
        return [
            (row["valid_from"], row["value"])
            for row in STATEMENTS
            if (row["user_id"], row["attribute"]) == (user, name)
        ]

    segment = latest(stated("segment") or [(row["day"], row["segment"]) for row in EVENTS if row["user_id"] == user])
    platform = latest([(when, value) for (who, when), value in PLATFORMS.items() if who == user])
    values = "all", segment, platform, latest(stated("plan")), f"{segment}, {platform}"
    return list(zip(("all", "segment", "platform", "plan", "segment, platform"), values, strict=True))


FIRST_DAYS = {user: min(when for who, when in PLATFORMS if who == user) for user, _ in PLATFORMS}


@cache
def first_days():
    """Each group's first day. The segment `unknown` waits for another."""
    firsts = {}
    for today in map(day, range(131)):
        for user in (user for user, first in FIRST_DAYS.items() if first <= today):
            firsts = dict.fromkeys(groups_of(user, today), today) | firsts
    named = min(first for (breakdown, value), first in firsts.items() if breakdown == "segment" and value != "unknown")
    return firsts | {("segment", "unknown"): max(named, firsts["segment", "unknown"])}


def active(period):
    users = defaultdict(set)
    for user, today in PLATFORMS:
        for group in groups_of(user, today):
            users[group, START_OF[period](today)].add(user)
    return users


def starts(period, first):
    return sorted({START_OF[period](today) for today in map(day, range(131)) if today >= first})


def found(lake, columns, source, *parameters):
    return sorted(lake.rows(f"SELECT breakdown, segment, {columns} FROM {source}", parameters))


def test_active_users(lake):
    users, expected = active("day"), []
    for group, first in first_days().items():
        for today in starts("day", first):
            windows = (
                {user for back in range(n) for user in users[group, today - timedelta(back)]} for n in (1, 7, 30)
            )
            dau, wau, mau = map(len, windows)
            expected.append((*group, today, dau, wau, mau, dau / mau if mau else None))
    assert found(lake, "day, dau, wau, mau, stickiness", "active_users") == sorted(expected)


@pytest.mark.parametrize("period", START_OF)
def test_lifecycle(lake, period):
    users, start_of, expected = active(period), START_OF[period], []
    for group, first in first_days().items():
        for start in starts(period, first):
            now, before = users[group, start], users[group, start_of(start - timedelta(1))]
            new = {u for u in now if start_of(FIRST_DAYS[u]) == start and group in groups_of(u, FIRST_DAYS[u])}
            kinds = now, new, now & before, now - new - before, before - now
            expected.append((*group, start, *map(len, kinds), start < start_of(day(131))))
    columns = "period_start, active_users, new_users, returning_users, resurrected_users, dormant_users, complete"
    assert found(lake, columns, "lifecycle WHERE period = ?", period) == sorted(expected)


@pytest.mark.parametrize("period", START_OF)
def test_retention(lake, period):
    users, cohorts, expected = active(period), defaultdict(set), []
    for user, first in FIRST_DAYS.items():
        for group in groups_of(user, first):
            cohorts[group, START_OF[period](first)].add(user)
    for (group, start), cohort in cohorts.items():
        for since, later in enumerate(starts(period, start)[:13]):
            back = len(cohort & users[("all", "all"), later])
            expected.append(
                (*group, start, since, len(cohort), back, back / len(cohort), later < START_OF[period](day(131)))
            )
    columns = "cohort_start, periods_since, cohort_users, active_users, retention, complete"
    assert found(lake, columns, "retention WHERE period = ?", period) == sorted(expected)


def test_chains(lake):
    expected = Counter(
        (*group, *step)
        for session in sessions_of(EVENTS)
        for step in pairwise(["(start)", *filter(None, (row["screen"] for row in session)), "(exit)"])
        for group in groups_of(session[0]["user_id"], session[0]["day"])
    )
    assert found(lake, "from_screen, to_screen, n", "transitions") == sorted((*key, n) for key, n in expected.items())


def test_changes_in_chains(lake):
    steps, users = Counter(), defaultdict(set)
    for session in sessions_of(row for row in EVENTS if row["day"] <= day(61)):
        user, weeks_back = session[0]["user_id"], (day(61) - session[0]["day"]).days // 7
        for source, target in pairwise(["(start)", *filter(None, (row["screen"] for row in session)), "(exit)"]):
            for group in groups_of(user, session[0]["day"]):
                steps[*group, source, target, weeks_back] += 1
                users[*group, source, weeks_back].add(user)
    assert len({row[0] for row in lake.changes}) == 5
    assert lake.changes == [
        (*row[:4], steps[*row[:4], 0], steps[*row[:4], 1], len(users[*row[:3], 0])) for row in lake.changes
    ]


@cache
def attempts(user):
    """The user's events in order and, from each that is a first step, where the steps that follow in time are."""
    events = sorted((row for row in EVENTS if row["user_id"] == user), key=lambda row: (row["ts"], row["tiebreak"]))
    tries = []
    for index, start in enumerate(events):
        taken = []
        for position, row in enumerate(events[index:] if start["screen"] == STEPS[0] else [], index):
            if [row["screen"]] == STEPS[len(taken) :][:1] and row["ts"] - start["ts"] <= timedelta(days=1.5):
                taken.append(position)
        tries += [taken] * bool(taken)
    return events, tries


def entrants():
    for user in FIRST_DAYS:
        events, tries = attempts(user)
        for group in groups_of(user, events[tries[0][0]]["day"]) if tries else ():
            yield group, events, tries


def test_funnels(lake):
    times = defaultdict(list)
    for group, events, tries in entrants():
        for step in range(max(map(len, tries))):
            ends = ((one[step], events[one[step]]["ts"] - events[one[0]]["ts"]) for one in tries if len(one) > step)
            times[group, step + 1].append(min(ends)[1].total_seconds())
    expected = [
        (*group, step, len(seconds), len(seconds) / len(times[group, 1]), pytest.approx(median(seconds)))
        for (group, step), seconds in sorted(times.items())
    ]
    assert found(lake, "step, users, conversion, median_seconds", "funnels WHERE users > 0") == expected


@pytest.mark.parametrize("period", START_OF)
def test_funnels_by_entry_period(lake, period):
    reached, stopped = Counter(), Counter()
    for group, events, (first, *_) in entrants():
        start = START_OF[period](events[first[0]]["day"])
        reached.update((*group, start, step + 1) for step in range(len(first)))
        stopped[*group, start, len(first)] += len(first) < len(STEPS)
    rows = found(
        lake, "period_start, step, users, stopped_users", "funnel_periods WHERE users > 0 AND period = ?", period
    )
    assert rows == sorted((*key, users, stopped[key]) for key, users in reached.items())


def test_where_people_went_instead(lake):
    expected = Counter()
    for group, events, (first, *_) in entrants():
        stop = events[first[-1]]
        soon = (row["screen"] for row in events[first[-1] :] if row["ts"] - stop["ts"] <= timedelta(minutes=30))
        expected[*group, len(first), next((s for s in soon if s not in (None, stop["screen"])), "(exit)")] += 1
    stops = sorted((*key, users) for key, users in expected.items() if key[2] < len(STEPS))
    assert found(lake, "step, went_to, users", "funnel_exits") == stops


def test_adding_breakdowns_changes_no_row(lake, tmp_path):
    plain = supplied(tmp_path, CONFIG.replace("shards = 2", "")).build(*TABLES, day=LAST)
    for name in (*TABLES, "transitions"):
        rows = f"FROM {name} WHERE breakdown IN ('all', 'segment') ORDER BY ALL"
        assert lake.rows(rows) == plain.rows(f"FROM {name} ORDER BY ALL") != []


def test_rare_values_are_pooled_and_real_ones_never_merge(tmp_path):
    values = [*[("all", "x")] * 4, *[("a, b", "c")] * 3, *[("a", "b, c")] * 2, ("rare", "1"), ("rarer", "2")]
    events = [row for number in range(len(values)) for row in logins(str(number), [0])]
    lake = Sandbox(tmp_path, 'breakdowns = ["p", ["p", "q"]]\ncomparisons.max_values = 3', checks=False)
    lake.put("events", rows_of(events, lambda row: dict(zip("pq", values[int(row["user_id"])], strict=True))))
    assert found(lake.put("unobserved_spells").build("active_users", day=day(0)), "dau", "active_users") == [
        ("all", "all", 11),
        *[("p", "(other)", 2), ("p", "a", 2), ("p", "a, b", 3), ("p", "all (p)", 4)],
        *[("p, q", '"a, b", c', 3), ("p, q", "(other)", 2), ("p, q", 'a, "b, c"', 2), ("p, q", "all, x", 4)],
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


@pytest.fixture(scope="module")
def midlife(tmp_path_factory):
    """Ten daily users from before the log, two who join in it, a bot, and a feed that is down on days 21 to 24."""
    seen = [number for number in range(35) if not 21 <= number <= 24]
    events = [row for number in range(10) for row in logins(f"old{number}", seen)]
    events += [*logins("new", seen[15:]), *logins("slow", seen[16:]), *logins("bot", seen)]
    segments = [
        *({"user_id": f"old{n}", "first_day": day(0), "signed_up": day(-7) if n < 4 else None} for n in range(10)),
        {"user_id": "new", "first_day": day(15), "signed_up": None},
        {"user_id": "slow", "first_day": day(16), "signed_up": day(13)},
        {"user_id": "bot", "first_day": day(0), "signed_up": None},
    ]
    spell = {"feed": "events", "first_day": day(21), "last_day": day(24)}
    lake = Sandbox(tmp_path_factory.mktemp("midlife"), checks=False).put("events", table(events))
    lake.put(
        "user_segments", [row | {"segment": "unknown", "before_log": row["first_day"] == day(0)} for row in segments]
    )
    lake.put("unobserved_spells", [spell | {"user_id": row["user_id"]} for row in segments])
    lake.put("automated_users", [{"user_id": "bot", "first_day": day(0)}])
    return lake.build("lifecycle", "retention", day=day(34))


def test_cohorts_go_by_sign_up_and_the_opening_ones_are_marked(midlife):
    assert midlife.rows("""
        SELECT cohort_start, min(periods_since), max(cohort_users), bool_and(before_log)
        FROM retention WHERE period = 'week' GROUP BY ALL ORDER BY ALL""") == [
        (day(-7), 1, 4, True),
        (day(0), 0, 6, True),
        (day(7), 0, 1, False),
        (day(14), 0, 1, False),
    ]
    opening = "SELECT active_users, new_users, before_log FROM lifecycle WHERE period = 'week' ORDER BY period_start"
    assert midlife.rows(opening)[:3] == [(10, 6, True), (10, 0, False), (12, 2, False)]


def test_an_outage_is_not_a_drop(midlife):
    down = "SELECT day, unobserved_users FROM active_users WHERE NOT observed ORDER BY day"
    assert midlife.rows(down) == [(day(number), 12) for number in range(21, 25)]
    days = "period = 'day' AND complete"
    assert midlife.rows(f"SELECT max(dormant_users) FROM lifecycle WHERE {days}") == [(0,)]
    opening = f"FROM retention WHERE period = 'day' AND cohort_start = '{day(0)}'"
    assert midlife.rows(f"SELECT retention, complete, count(*) {opening} GROUP BY ALL ORDER BY ALL") == [
        (1, True, 31),
        (None, False, 4),
    ]


def test_the_first_named_segment_brings_out_the_past_of_the_unknown_one(tmp_path):
    lake = Sandbox(tmp_path, checks=False).put("unobserved_spells").put("events", table(logins("ann", range(3))))
    lake.build("retention", day=day(2)).put("events", table(logins("bo", [3], segment="north")), append=True)
    unknown = "SELECT active_users FROM retention WHERE segment = 'unknown' AND period = 'day' ORDER BY periods_since"
    assert lake.build("retention", day=day(3)).rows(unknown) == [(1,), (1,), (1,), (0,)]
