"""Logs that mislead, from their events to the list and the shared figures."""

from datetime import UTC, datetime, time, timedelta

import numpy as np
import pytest

from tests.lakes import Project
from tests.presence.logs import events, hide, steady, with_leavers
from tests.sandbox import Sandbox
from tests.sessions.histories import day, event, logins, table

SMALL_MODELS = "[churn]\ntrees = 5\nmax_training_rows = 4000\n"
CAME = with_leavers(steady(200, 150))
CAME[0] = np.arange(150) < 143  # an iOS regular who really left last week
LAST = day(149)
ANDROID = slice(1, None, 2)
LISTED = "SELECT user_id FROM churn_alerts"
ACTIVE_USERS_RISK = "SELECT avg(churn_probability) FROM churn_risk WHERE days_since_login = 0"


def lake_of(folder, rows):
    lake = Sandbox(folder, SMALL_MODELS, checks=False).put("events", table(rows))
    return lake.build("churn_alerts", "feed_health", day=LAST)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return lake_of(tmp_path_factory.mktemp("clean"), events(CAME))


@pytest.mark.parametrize("known_as", ["attribute", "nothing"])
def test_no_android_user_is_listed_or_scored_as_leaving_while_android_sends_nothing(tmp_path, known_as):
    platform = {"attributes": lambda user, _: {"platform": "android" if user % 2 else "ios"}}
    lake = lake_of(
        tmp_path, events(hide(CAME, ANDROID, slice(144, None)), **platform if known_as == "attribute" else {})
    )
    assert lake.rows("SELECT status FROM feed_health WHERE day = ?", [LAST]) == [("partial",)]
    listed = [int(user[1:]) for (user,) in lake.rows(LISTED)]
    assert [user for user in listed if user % 2] == []
    assert (0 in listed) == (known_as == "attribute")
    hidden = [f"u{user}" for user in np.flatnonzero(CAME[:, 143] & CAME[:, 144:].any(axis=1)) if user % 2]
    assert lake.rows("SELECT DISTINCT observed_silent_days FROM engagement WHERE user_id IN ?", [hidden]) == [(0,)]
    assert lake.rows("FROM churn_risk WHERE user_id IN ? AND churn_probability > 0.1", [hidden]) == []


def test_a_feed_that_only_a_monitor_keeps_alive_stays_down(tmp_path):
    rows = events(hide(CAME, slice(None), slice(126, None))) + logins("monitor", range(150))
    lake = lake_of(tmp_path, rows)
    assert lake.rows("SELECT DISTINCT status FROM feed_health WHERE day >= ?", [day(126)]) == [("low",)]
    assert lake.rows(LISTED) == []


def test_an_old_hole_leaves_active_users_risk_about_as_it_was(tmp_path, clean):
    holed = lake_of(tmp_path, events(hide(CAME, slice(None), slice(50, 85))))
    [(with_hole,)], [(without,)] = holed.rows(ACTIVE_USERS_RISK), clean.rows(ACTIVE_USERS_RISK)
    assert with_hole == pytest.approx(without, abs=0.01)
    assert holed.rows("SELECT max(gap_days) < 30 FROM gap_counts") == [(True,)]


def test_a_win_back_push_is_no_return_until_it_is_opened(tmp_path):
    push = {"event": "push_received", "is_passive": True}
    rows = (
        logins("ann", range(10)) + logins("ann", [14], **push) + logins("bob", range(10)) + logins("bob", [14], **push)
    )
    rows.append(event(datetime.combine(day(14), time(13)), "bob", event="push_opened"))
    lake = Sandbox(tmp_path, checks=False).put("events", table(rows)).build("engagement", day=day(14))
    assert lake.rows("SELECT user_id, days_since_login FROM engagement ORDER BY 1") == [("ann", 5), ("bob", 0)]


def test_accounts_that_no_person_could_be_are_named_and_left_out_of_shared_figures(tmp_path):
    def account(name, n_events, seconds_apart):
        start = datetime.combine(day(3), time(0))
        times = (start + timedelta(seconds=n * seconds_apart) for n in range(n_events))
        return [event(ts, name, screen=["home", "ping"][n % 2], tiebreak=n) for n, ts in enumerate(times)]

    came = np.ones((20, 5), bool)
    rows = events(came) + events(came, screen=lambda *_: "coach", tiebreak=lambda *_: 1)
    rows += account("scraper", 6000, 5) + account("replay", 1200, 0.5) + account("monitor", 280, 300)
    lake = Sandbox(tmp_path, checks=False).put("events", table(rows))
    lake.build("transitions", "active_users", "engagement", day=day(4))
    assert lake.rows("SELECT user_id, reason FROM automated_users ORDER BY 1") == [
        ("monitor", "round_the_clock"),
        ("replay", "rate"),
        ("scraper", "volume"),
    ]
    assert lake.rows("SELECT to_screen, probability FROM transitions WHERE from_screen = 'home'") == [("coach", 1)]
    assert lake.rows("SELECT max(dau), (SELECT count(*) FROM engagement) FROM active_users") == [(20, 20)]
    lake.configure('feed.automated.people = ["replay", "monitor"]')
    assert lake.build("automated_users", day=day(4)).rows("SELECT user_id FROM automated_users") == [("scraper",)]


def test_people_who_were_there_before_the_log_are_not_new(tmp_path):
    rows = [row for n in range(6) for row in logins(f"old{n}", [n, 30])] + logins("stray", [-400])
    rows += logins("new", [2, 30]) + logins("later", [20, 30]) + logins("back", [25, 30])
    signed_up = {"new": day(2), "back": day(-100), "old0": day(-100)}
    lake = Sandbox(tmp_path, checks=False).put("events", table(rows))
    lake.put(
        "known_users", [{"user_id": user, "signed_up": at, "is_excluded": False} for user, at in signed_up.items()]
    )
    lake.build("users", "retention", "user_lifetimes", day=day(30))
    assert lake.rows("SELECT user_id FROM user_segments WHERE NOT before_log ORDER BY 1") == [("later",), ("new",)]
    assert lake.rows("SELECT started_on FROM user_lifetimes WHERE user_id = 'back'") == [(day(-100),)]
    marks = "SELECT DISTINCT before_log FROM retention WHERE period = 'week' AND cohort_start = ?"
    assert (lake.rows(marks, [day(0)]), lake.rows(marks, [day(14)])) == ([(True,)], [(False,)])


def test_a_reference_that_one_person_makes_gives_way_to_everyones(tmp_path):
    rows = logins("keen", range(300), segment="small")
    rows += [row for n in range(10) for row in logins(f"small{n}", [260, 275, 290], segment="small")]
    rows += [row for n in range(40) for row in logins(f"large{n}", range(n % 15, 300, 15), segment="large")]
    lake = Sandbox(tmp_path, checks=False).put("events", table(rows)).build("churn_definitions", day=day(299))
    exo = "SELECT segment, days, is_borrowed FROM churn_definitions WHERE method = 'ecdf_exo' ORDER BY 1"
    assert lake.rows(exo) == [("all", 15, False), ("large", 15, False), ("small", 15, True)]
    assert lake.rows("SELECT DISTINCT flag_exo FROM engagement WHERE segment = 'small'") == [(False,)]


def test_a_stray_row_waits_and_nothing_is_issued_from_an_unfinished_day(tmp_path):
    today = datetime.now(UTC).date()
    last_week = today - timedelta(days=9)
    project = Project.of_clicks(tmp_path).configure(bottom='[[sources]]\nkind = "activity"\npath = "activity.csv"')
    (tmp_path / "activity.csv").write_text(f"user_id,day,moderate_minutes,vigorous_minutes\nu0,{last_week},20,0\n")

    def clicks(name, users, days_ago):
        project.clicks(name, *(f"u{u},{today - timedelta(days=n)} 00:00:00,home" for u in users for n in days_ago))

    clicks("a.csv", range(20), range(5, 40))
    clicks("stray.csv", [0], [2])
    assert project.run("--until", "ingest").manifest.day == today - timedelta(days=5)
    assert project.rows("SELECT max(day) FROM events") == [(today - timedelta(days=5),)]

    clicks("b.csv", range(19), range(5))
    project.run("--date", today, "--until", "churn")
    assert project.rows("SELECT user_id FROM engagement WHERE flag_endo") == [("u19",)]
    assert project.rows("SELECT user_id FROM churn_alerts UNION ALL SELECT user_id FROM goals") == []
