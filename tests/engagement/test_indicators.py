"""The per-day tables against brute force, on random histories and on a real log."""

import math
from collections import defaultdict
from datetime import date, timedelta

import duckdb
import pytest

from pulsepath.engine.audit import audit
from pulsepath.engine.run import Run
from pulsepath.errors import CheckError
from tests.engagement.brute_force import Day
from tests.metrics.brute_force import APP_METRICS, login_days
from tests.sandbox import Sandbox
from tests.sessions.histories import day, logins, random_events, table

# Each table's key, after the day, and the columns that brute force leaves out.
TABLES = {
    "engagement": ("user_id", ["low_score"]),
    "activity_indicators": ("activity, user_id", []),
    "metric_indicators": ("metric, user_id", []),
    "rcmm_curves": ("segment, k", ["breakdown"]),
    "churn_definitions": ("segment, method", ["reason", "is_borrowed", "breakdown"]),
    "churn_confusion": ("segment, method", ["breakdown"]),
}
SETTINGS = [
    "",
    """
    [engagement]
    max_gap_days = 12
    min_own_history = 2
    min_reference_users = 2
    flag_level = 0.7
    activities = ["quizzes", "points"]
    indicator_metrics = ["points", "loyalty_index", "lesson_seconds_7d"]
    score = { weekly_loyalty = "exo", points = "endo", loyalty_index = "endo", actions = "snp" }
    rcmm = { metrics = ["quizzes"], max_returning = 0.5, max_missed = 0.3 }
    """,
    """
    [engagement]
    max_gap_days = 30
    min_reference_users = 3
    indicator_metrics = []
    score = { loyalty_index = "exo", weekly_loyalty = "snp", points = "exo" }
    """,
]


def assert_equals_brute_force(lake, events, days):
    users, hidden = login_days(events), defaultdict(set)
    segments = {(row["user_id"], row["day"]): row["segment"] or "unknown" for row in events}
    for user, first, last in lake.rows("SELECT user_id, first_day, last_day FROM unobserved_spells"):
        hidden[user] |= {first + timedelta(days=n) for n in range((last - first).days + 1)}

    def segment_on(user, today):
        return segments.get((user, today)) or segments[user, max(day for day in users[user] if day <= today)]

    oracles = [Day(today, users, segment_on, lake.config.engagement, hidden) for today in days]
    for name, (key, left_out) in TABLES.items():
        others = ", ".join(["day", key, *left_out])
        rows = lake.rows(f"SELECT (day, {key}), * EXCLUDE ({others}) FROM {name} WHERE day IN ?", [days])
        found = {row[0]: row[1:] for row in rows}
        expected = {(one.today, *key): row for one in oracles for key, row in getattr(one, name)().items()}
        assert len(rows) == len(found)
        assert found.keys() == expected.keys(), name
        wrong = [(key, found[key], row) for key, row in expected.items() if not same(found[key], row)]
        assert not wrong[:3], name


def same(found, expected):
    if isinstance(found, tuple):
        return all(same(*pair) for pair in zip(found, expected, strict=True))
    if isinstance(found, float) and expected is not None:
        return math.isclose(found, expected, abs_tol=1e-12)
    return found == expected


@pytest.mark.parametrize("seed", range(len(SETTINGS)))
def test_a_backfill_of_random_histories_equals_brute_force(tmp_path, seed):
    events = random_events(seed)
    first = min(row["day"] for row in events) if seed == 1 else day(40)
    lake = Sandbox(
        tmp_path, f"shards = {seed + 1}\nfeed.max_silent_days = 99" + APP_METRICS + SETTINGS[seed], checks=seed == 1
    )
    lake.put("events", table(events)).build(*TABLES, day=day(110), backfill_from=first)
    assert_equals_brute_force(lake, events, [day(number) for number in range(111) if day(number) >= first])


def test_outages_moves_and_late_events_equal_brute_force(tmp_path):
    """Night by night, so that the last night has to correct the earlier ones."""
    hole = {day(number) for number in (*range(30, 36), 50)}
    events = [
        row | ({"segment": "south"} if row["user_id"][-1] in "147" and row["day"] > day(40) else {})
        for row in random_events(3, users=40)
        if row["day"] not in hole or row["segment"] != "north"
    ]
    outages = "".join(
        f'[[feed.outages]]\nfirst_day = {day(first)}\nlast_day = {day(last)}\nattribute = "segment"\nvalue = "north"\n'
        for first, last in [(30, 35), (33, 34), (50, 50)]
    )
    settings = '[engagement]\nmin_reference_users = 3\nactivities = ["quizzes"]\nscore = { actions = "snp" }\n'
    lake = Sandbox(tmp_path, "shards = 2" + APP_METRICS + settings + outages, checks=False)
    late = [row for row in events if row["day"] > day(52) or (row["day"] > day(28) and row["user_id"][-1] == "5")]
    lake.put("events", table([row for row in events if row not in late]))
    lake.build(*TABLES, day=day(52), backfill_from=day(27))
    lake.put("events", table([row for row in late if row["day"] <= day(53)]), append=True).build(*TABLES, day=day(53))
    assert lake.rows("SELECT count(*) > 20 FROM engagement WHERE NOT is_observed") == [(True,)]
    assert_equals_brute_force(lake, events, [day(number) for number in range(27, 54)])


def test_a_breakdown_equals_the_same_split_by_segment_and_changes_no_other_row(tmp_path):
    events = [row for row in random_events(5, users=40) if row["day"] <= day(70)]
    by_group = ["rcmm_curves", "churn_definitions", "churn_confusion", "gap_distribution"]

    def built(name, config, **columns):
        rows = [row | {key: value(row) for key, value in columns.items()} for row in events]
        lake = Sandbox(tmp_path / name, config + "\n[engagement]\nmin_reference_users = 3", checks=name == "both")
        return lake.put("events", table(rows)).build(*by_group, day=day(70), backfill_from=day(65))

    def platform(row):
        return "ios" if int(row["user_id"][4:]) % 2 or row["day"] > day(66) > row["day"] - timedelta(days=9) else "web"

    both = built("both", 'breakdowns = ["platform"]', attributes=lambda row: {"platform": platform(row)})
    plain, as_segment = built("plain", ""), built("as_segment", "", segment=platform)
    for name in by_group:
        rows = f"SELECT * EXCLUDE (breakdown) FROM {name} WHERE breakdown IN ? ORDER BY ALL"
        assert both.rows(rows, [["all", "segment"]]) == plain.rows(rows, [["all", "segment"]]) != []
        if name != "churn_confusion":  # which counts flags, and those are set by segment
            assert both.rows(rows, [["platform"]]) == as_segment.rows(rows, [["segment"]]) != []


def test_scattered_days_equal_brute_force(tmp_path):
    events, days = random_events(7), [day(20), day(21), day(55), day(100)]
    lake = Sandbox(tmp_path, checks=False).put("events", table(events))
    for today in reversed(days):
        lake.build(*TABLES, day=today)
    lake.configure(APP_METRICS + SETTINGS[1])  # every day held is now due again, in one query
    assert_equals_brute_force(lake.build(*TABLES, day=days[-1]), events, days)


def test_a_day_is_the_same_backfilled_from_later_data_as_run_alone(tmp_path):
    events, today, config = random_events(11), day(50), APP_METRICS + SETTINGS[1]
    alone = Sandbox(tmp_path / "alone", config, checks=False)
    alone.put("events", table([row for row in events if row["day"] <= today])).build(*TABLES, day=today)
    later = Sandbox(tmp_path / "later", "shards = 2" + config, checks=False)
    later.put("events", table(events)).build(*TABLES, day=day(95), backfill_from=day(30))
    for name in TABLES:
        query = f"FROM {name} WHERE day = ? ORDER BY ALL"
        assert later.rows(query, [today]) == alone.rows(query, [today]) != []


def test_travel_stack_exchange_equals_brute_force(tmp_path, shared):
    folder = shared / "data/travel_se"
    events = duckdb.sql(f"""
        SELECT DISTINCT
            CAST(user_id AS VARCHAR) AS user_id, timestamp AS ts, CAST(timestamp AS DATE) AS day,
            CASE WHEN event = 'question' THEN 'quiz' END AS screen, CAST(NULL AS VARCHAR) AS source_session_id,
            CASE WHEN country IN ('US', 'DE', 'IN', 'NZ') THEN country END AS segment,
            MAP {{'points': '1'}} AS properties, hash(event) AS tiebreak
        FROM '{folder}/events.csv.gz' LEFT JOIN '{folder}/users.csv.gz' USING (user_id)
        WHERE user_id IS NOT NULL""").to_arrow_table()
    days = [date(2012, 3, 1), date(2017, 7, 1)]
    lake = Sandbox(tmp_path, APP_METRICS + '[engagement]\nactivities = ["quizzes"]', checks=False).put("events", events)
    for today in reversed(days):
        lake.build(*TABLES, day=today)
    assert_equals_brute_force(lake, events.to_pylist(maps_as_pydicts="strict"), days)


@pytest.fixture(scope="module")
def corners(tmp_path_factory):
    """A daily user, a user who came once, and on day 30 a newcomer: each the whole of a segment."""
    events = (
        logins("daily", range(31), segment="a") + logins("once", [0], segment="b") + logins("new", [30], segment="c")
    )
    lake = Sandbox(tmp_path_factory.mktemp("corners"), "engagement.min_reference_users = 0").put(
        "events", table(events)
    )
    return lake.build(*TABLES, day=day(235), backfill_from=day(-2))


def standing(lake, user, number):
    return lake.rows(
        """SELECT ecdf_endo, ecdf_exo, ecdf_snp, flag_endo OR flag_exo OR flag_snp, personal_churn_days,
            engagement_score
        FROM engagement WHERE user_id = ? AND day = ?""",
        [user, day(number)],
    )


def test_a_daily_user_is_at_no_risk_until_they_miss_a_day(corners):
    assert standing(corners, "daily", 30) == [(0, 0, 0, False, 1, 0)]
    assert standing(corners, "daily", 31) == [(1, 1, 0, True, 1, 0)]


def test_a_first_day_has_no_indicators(corners):
    assert standing(corners, "new", 30) == [(None, None, None, False, None, 0)]


def test_a_user_has_rows_for_200_silent_days(corners):
    assert standing(corners, "once", 200) == [(None, None, None, False, None, 0)]
    assert standing(corners, "once", 201) == []


def test_a_missing_definition_has_a_reason(corners):
    reasons = "SELECT reason FROM churn_definitions WHERE segment = 'c' AND day = ? AND days IS NULL ORDER BY method"
    assert corners.rows(reasons, [day(30)]) == [
        ("no recent user has enough gaps of their own",),
        ("no gap between logins closed before the day",),
        ("no user has a current gap",),
        ("no user has had a silent day",),
    ]


def test_definitions_go_on_when_everyone_has_left(corners):
    assert corners.rows("SELECT count(*) FROM engagement WHERE day = ?", [day(235)]) == [(0,)]
    definitions = "SELECT method, days FROM churn_definitions WHERE segment = 'all' AND day = ? ORDER BY method"
    assert corners.rows(definitions, [day(235)]) == [
        ("ecdf_endo", None),
        ("ecdf_exo", 1),
        ("ecdf_snp", None),
        ("rcmm", 1),
    ]


def test_rcmm_says_why_no_k_qualifies_and_one_population_has_only_all(tmp_path):
    events = logins("back", [0, 10, 11, 12]) + [row for user in "abc" for row in logins(user, [9])]
    lake = Sandbox(tmp_path, checks=False).put("events", table(events))
    lake.build("churn_definitions", day=day(12), backfill_from=day(10))
    assert lake.rows("SELECT segment, reason FROM churn_definitions WHERE method = 'rcmm' AND day = ?", [day(12)]) == [
        ("all", "too much of a metric is missed, at every k with few enough returning")
    ]


def test_a_low_score_singles_out_those_who_are_low_for_themselves(tmp_path):
    def visits(user, days, actions=6):
        return [row | {"ts": row["ts"] + timedelta(minutes=n)} for row in logins(user, days) for n in range(actions)]

    events = visits("steady", range(61)) + visits("weekly", range(1, 61, 7)) + visits("long_gone", range(20))
    events += visits("leaving", range(58)) + visits("fading", range(60)) + visits("fading", [60], actions=1)
    lake = Sandbox(tmp_path, checks=False).put("events", table(events)).build("engagement", day=day(60))
    assert lake.rows("SELECT count(*) FROM engagement WHERE engagement_score < 0.1") == [(4,)]
    assert lake.rows("SELECT user_id FROM engagement WHERE low_score ORDER BY 1") == [("fading",), ("leaving",)]


@pytest.mark.parametrize("name", TABLES)
def test_a_query_that_gives_no_rows_fails_a_check(tmp_path, monkeypatch, name):
    write = Run.write
    monkeypatch.setattr(Run, "write", lambda run, table, rows: 0 if table == name else write(run, table, rows))
    monkeypatch.setattr(
        "pulsepath.engine.units.audit", lambda run, unit: audit(run, unit) if name in unit.names else []
    )
    lake = Sandbox(tmp_path, '[engagement]\nactivities = ["actions"]')
    with pytest.raises(CheckError, match=f"table {name}"):
        lake.put("events", table(logins("ann", range(9)) + logins("bob", [0]))).build(name, day=day(8))
