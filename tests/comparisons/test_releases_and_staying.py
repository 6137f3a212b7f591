"""A synthetic app with three releases: one is harmless, one breaks a step on Android, and one falls in an outage."""

from collections import defaultdict
from datetime import date

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import binomtest

from tests.sandbox import Sandbox
from tests.sessions.histories import day

HARMLESS, BROKEN, DOWN, LAST = 72, 93, 110, 118
CONFIG = f"""
breakdowns = ["platform", "app_version"]
navigation.clusters.n_clusters = 1
engagement.funnels.buy.steps = [{{ screen = "cart" }}, {{ screen = "pay" }}]
[releases]
harmless = {day(HARMLESS)}
hidden = {day(DOWN)}
future = 2030-01-01
ancient = 2019-01-01
opening = {day(1)}
"""
TABLES = ("release_changes", "staying_signals")
ANDROID = "FROM release_changes WHERE release = '2.0' AND segment = 'android'"


def visits():
    """Those who take the tour on their first day stay longer. Weekends are busier, and the app grows."""
    rng = np.random.default_rng(0)
    for user in range(900):
        first, platform, toured = max(0, user // 6 - 30), ("ios", "android")[user % 2], rng.random() < 0.5
        last = LAST if rng.random() < (0.8 if toured else 0.4) else first + 6
        for n in range(first, min(last, LAST) + 1):
            if (n == first or rng.random() < 0.3 + 0.2 * (n % 7 > 4)) and n != DOWN:
                path = ["tour"] * (toured and n == first) + ["home", str(rng.choice(["cart", "news"]))]
                pays = rng.random() < (0.05 if platform == "android" and n >= BROKEN else 0.6)
                yield f"u{user}", n, platform, path + ["pay"] * (pays and "cart" in path)


VISITS = list(visits())


def events(first, last):
    rows = [
        {"user_id": user, "day": day(n), "ts": f"{day(n)} 10:0{minute}", "screen": screen, "tiebreak": 0}
        | {"attributes": [("platform", platform), ("app_version", "2.0" if n >= BROKEN else "1.0")]}
        for user, n, platform, path in VISITS
        for minute, screen in enumerate(path)
        if first <= n <= last
    ]
    types = dict.fromkeys(rows[0], pa.string()) | {"day": pa.date32(), "tiebreak": pa.int64()}
    return pa.Table.from_pylist(rows, pa.schema(types | {"attributes": pa.map_(pa.string(), pa.string())}))


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    spells = [{"feed": "events", "user_id": f"u{n}", "first_day": day(DOWN), "last_day": day(DOWN)} for n in range(600)]
    lake = Sandbox(tmp_path_factory.mktemp("lake"), CONFIG).put("unobserved_spells")
    lake.put("events", events(0, BROKEN + 2)).build(*TABLES, day=day(BROKEN + 2))
    lake.early = lake.rows(f"SELECT days, before, after, finding {ANDROID} AND to_screen = 'pay'")
    lake.put("events", events(BROKEN + 3, LAST), append=True).put("unobserved_spells", spells, append=True)
    return lake.build(*TABLES, day=day(LAST))


def paying_share(first, days):
    carts = defaultdict(list)
    for user, n, platform, path in VISITS:
        if platform == "android" and first <= n < first + days and "cart" in path:
            carts[user].append("pay" in path)
    return pytest.approx(np.mean([np.mean(paid) for paid in carts.values()]), abs=1e-6)


def test_releases_come_from_the_config_and_from_the_version(lake):
    assert lake.rows("FROM releases ORDER BY release_day") == [
        ("ancient", date(2019, 1, 1), "config"),
        ("opening", day(1), "config"),
        ("harmless", day(HARMLESS), "config"),
        ("2.0", day(BROKEN), "app_version"),
        ("hidden", day(DOWN), "config"),
    ]


def test_only_the_broken_release_is_flagged_and_not_on_ios(lake):
    flagged = lake.rows(
        "SELECT release, segment, kind, step, from_screen, to_screen, finding FROM release_changes WHERE is_flagged"
    )
    assert {row[:2] for row in flagged} == {("2.0", "all"), ("2.0", "android")}
    assert {row[2:] for row in flagged if row[1] == "android"} >= {
        ("transition", None, "cart", "pay", "fell"),
        ("transition", None, "cart", "(exit)", "rose"),
        ("funnel", 2, None, None, "fell"),
    }


def test_the_same_weekdays_are_compared_and_each_user_counts_once(lake):
    assert lake.early == [(3, paying_share(BROKEN - 7, 3), paying_share(BROKEN, 3), "fell")]
    assert lake.rows(f"SELECT before, after {ANDROID} AND to_screen = 'pay'") == [
        (paying_share(BROKEN - 7, 7), paying_share(BROKEN, 7))
    ]
    week = [(user, len(path)) for user, n, platform, path in VISITS if platform == "android" and 0 <= n - BROKEN < 7]
    users = len(dict(week))
    figures = dict(lake.rows(f"SELECT metric, after {ANDROID} AND kind = 'activity'"))
    assert (figures["active_users"], figures["actions"]) == pytest.approx((users, sum(n for _, n in week) / users))


def test_an_outage_is_not_blamed_on_a_release(lake):
    findings = "SELECT DISTINCT kind, finding FROM release_changes WHERE release = 'hidden' AND segment = 'all'"
    assert {("activity", "not observed"), ("transition", "as usual")} <= set(lake.rows(findings))


def test_a_release_with_no_past_is_not_judged(lake):
    early = "SELECT DISTINCT release, finding FROM release_changes WHERE release IN ('ancient', 'opening')"
    assert lake.rows(early) == [("opening", "too few to tell")]


def test_the_tour_goes_with_staying(lake):
    days, toured = defaultdict(list), {user for user, _, _, path in VISITS if "tour" in path}
    for user, n, _, _ in VISITS:
        days[user].append(n)
    older = {user for (user,) in lake.rows("SELECT user_id FROM user_segments WHERE before_log")}
    stayed = {
        u: any(7 <= n - ns[0] < 35 for n in ns) for u, ns in days.items() if u not in older and ns[0] <= LAST - 34
    }
    did, did_not = ([stays for user, stays in stayed.items() if (user in toured) == side] for side in (True, False))
    one, other = (binomtest(sum(group), len(group)).proportion_ci(method="wilson") for group in (did, did_not))
    lower = np.mean(did) - np.mean(did_not) - np.hypot(np.mean(did) - one.low, other.high - np.mean(did_not))
    columns = "n_users, stayed_with, stayed_without, lower, is_clear"
    assert lake.rows(f"SELECT {columns} FROM staying_signals WHERE signal = 'tour'") == [
        pytest.approx((len(did), np.mean(did), np.mean(did_not), lower, True))
    ]
    assert lake.rows("SELECT DISTINCT contains(signal, 'tour') FROM staying_signals WHERE is_clear") == [(True,)]
