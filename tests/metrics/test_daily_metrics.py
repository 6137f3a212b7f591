from datetime import date, timedelta

import numpy as np
import pytest

from pulsepath.errors import ConfigError
from tests.lakes import Project
from tests.metrics.brute_force import AMOUNTS, APP_METRICS, login_days, series
from tests.sandbox import Sandbox
from tests.sessions.histories import arriving_late, day, event, logins, random_events, table

FUNNEL = """
[engagement.funnels.study]
within_days = 2
steps = [{ screen = "home" }, { screen = "lesson_*" }, { screen = "quiz" }]
"""
INCREMENTAL = ("sessions", "user_daily", "user_segments", "funnel_steps")


def test_every_metric_equals_its_definition_on_every_day(tmp_path):
    events, last = random_events(3), day(95)
    lake = Sandbox(tmp_path, APP_METRICS).put("events", table(events)).build("user_days", day=last)
    stored = [*AMOUNTS, "weekly_loyalty", "loyalty_index"]
    metrics = [*stored, *(f"{name}_{length}d" for name in [*AMOUNTS, "login_days"] for length in (3, 7, 15, 30))]
    users = login_days(events)
    expected = []
    for user, days in sorted(users.items()):
        for lifetime, values in enumerate(np.column_stack([series(days, name, last) for name in metrics])):
            today = min(days) + timedelta(days=lifetime)
            since_login = (today - max(login for login in days if login <= today)).days
            expected.append((user, today, [lifetime, since_login, *values]))

    dense = lake.rows(
        f"SELECT user_id, day, [lifetime_days, days_since_login, {', '.join(metrics)}] FROM user_days ORDER BY ALL"
    )
    assert [row[:2] for row in dense] == [row[:2] for row in expected]
    np.testing.assert_allclose([row[2] for row in dense], [row[2] for row in expected], atol=1e-9)

    sparse = lake.rows(f"SELECT user_id, day, [lifetime_days, 0, {', '.join(stored)}] FROM user_daily ORDER BY ALL")
    assert sparse == [(user, today, values[: 2 + len(stored)]) for user, today, values in dense if today in users[user]]


@pytest.mark.parametrize("seed", range(2))
def test_nights_with_late_events_equal_a_rebuild(tmp_path, seed):
    events = [row for row in random_events(seed, days=40) if seed or row["source_session_id"] is None]
    nights = [day(number) for number in (15, 16, 17, 25, 26, 45)]
    nightly = Sandbox(tmp_path / "nightly", APP_METRICS + FUNNEL, checks=False)
    for night, batch in arriving_late(events, nights, seed).items():
        nightly.put("events", table(batch), append=True).build(*INCREMENTAL, day=night)
    rebuilt = Sandbox(tmp_path / "rebuilt", "shards = 2" + APP_METRICS + FUNNEL, checks=False)
    rebuilt.put("events", table(events)).build(*INCREMENTAL, day=nights[-1])
    for name in INCREMENTAL:
        assert nightly.rows(f"FROM {name} ORDER BY ALL") == rebuilt.rows(f"FROM {name} ORDER BY ALL") != []


def test_time_over_midnight_goes_to_the_later_day(tmp_path):
    events = [event("2024-01-01 23:45"), event("2024-01-01 23:50", screen="lesson_1"), event("2024-01-02 00:10")]
    lake = Sandbox(tmp_path, APP_METRICS, checks=False).put("events", table(events)).build("user_daily", day=day(1))
    figures = lake.rows("SELECT sessions, actions, connection_seconds, lesson_seconds FROM user_daily ORDER BY day")
    assert figures == [(1, 2, 300, 0), (0, 1, 1200, 1200)]


def test_filters_treat_the_configs_text_as_text(tmp_path):
    config = """
        [metrics.app]
        quoted = { where = { screen = "it's <b>'); --", properties = { "o'k" = true } } }
        percent = { where = { screen = "100%_!*" } }
        order = { where = { event = "test", ranges = { mark = { min = 80, max = 100 } } } }
    """
    rows = [
        {"screen": "it's <b>'); --", "properties": {"o'k": "True"}},
        {"screen": "it's <b>'); --"},
        {"screen": "100%_! sure"},
        {"screen": "1000x! sure"},
        *({"event": "test", "properties": {"mark": mark}} for mark in ("79.9", "80", "1e2", "101", "NaN", "high")),
    ]
    lake = Sandbox(tmp_path, config, checks=False).put(
        "events", table([event("2024-01-01 10:00", **row) for row in rows])
    )
    assert lake.build("user_days", day=day(0)).rows('SELECT quoted, percent, "order", order_7d FROM user_days') == [
        (1, 1, 2, 2)
    ]


def test_a_summed_value_that_is_no_number_and_a_metric_that_never_matches_are_warned_of(tmp_path):
    project = Project.of_clicks(tmp_path).configure(bottom='properties = { points = "points" }' + APP_METRICS)
    rows = [f"ann,2024-01-01 10:0{minute}:00,quiz,{points}" for minute, points in enumerate(["5", "12 s", ""])]
    (tmp_path / "raw/clicks.csv").write_text("\n".join(["user_id,timestamp,screen,points", *rows, ""]))
    assert project.run("--until", "metrics").rows("SELECT points FROM user_daily") == [(5,)]
    assert (
        project.rows("SELECT table_name, failing_rows FROM check_results WHERE NOT passed") == [("user_daily", 1)] * 2
    )


def test_app_metrics_may_share_names_with_sql_words_and_the_queries_own_columns(tmp_path):
    names = ["value", "metric", "users", "k", "event", "screen", "logins", "history", "gap", "activity", "wanted"]
    names += ["cell", "breakdown", "previous", "valid_from", "everyone"]
    config = "".join(f"metrics.app.{name} = {{}}\n" for name in names)
    config += """[engagement]
        activities = ["activity", "gap"]
        indicator_metrics = ["value", "metric", "wanted_3d"]
        rcmm.metrics = ["k", "users"]
        score = { history = "endo", value = "exo" }"""
    lake = Sandbox(tmp_path, config, checks=False).put("events", table(logins("ann", [0, 2])))
    lake.build("user_days", "activity_indicators", "metric_indicators", "churn_definitions", day=day(2))
    assert lake.rows(f"SELECT {', '.join(names)} FROM user_days WHERE day = ?", [day(2)]) == [(1,) * len(names)]
    assert lake.rows("SELECT value FROM metric_indicators ORDER BY metric") == [(1,), (1,), (2,)]
    assert lake.rows("SELECT missed_k, missed_users FROM rcmm_curves") == [(0.5, 0.5)]
    assert lake.rows("SELECT engagement_score FROM engagement") == [(1,)]


def test_a_segment_comes_from_users_then_the_events_and_a_move_leaves_the_past(tmp_path):
    events = (
        logins("ann", [0], segment="east") + logins("bob", [0], segment="east") + logins("bob", [1], segment="west")
    )
    events += logins("cy", [1])
    lake = Sandbox(tmp_path).put("events", table(events))
    stated = {"attribute": "segment", "value": "north", "valid_from": date(1900, 1, 1)}
    lake.put("user_statements", [{"user_id": user, **stated} for user in ("ann", "eve")])
    lake.build("user_segments", "user_days", day=day(2))
    assert lake.rows("SELECT user_id, segment, first_day FROM user_segments ORDER BY ALL") == [
        ("ann", "north", day(0)),
        ("bob", "west", day(0)),
        ("cy", "unknown", day(1)),
    ]
    assert lake.rows("SELECT list(segment ORDER BY day) FROM user_days WHERE user_id = 'bob'") == [
        (["east", "west", "west"],)
    ]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("metrics.app.actions = {}", "built-in column"),
        ("metrics.app.videos_7d = {}", "built-in column"),
        ('metrics.app.watched = { kind = "sum" }', "go together"),
        ('engagement.score = { videos = "endo" }', "engagement.score names `videos`"),
        ('engagement.rcmm.metrics = ["weekly_loyalty"]', "engagement.rcmm.metrics names"),
    ],
)
def test_a_mistake_in_the_metrics_is_named(tmp_path, config, message):
    with pytest.raises(ConfigError, match=message):
        Sandbox(tmp_path, config)
