from datetime import date, timedelta

import pytest
from scipy.stats import binomtest

from tests.sandbox import Sandbox

DAY = date(2025, 6, 30)


def person(name, silent=9, usual=3, login_days=40, risk=(0.1, 0.6)):
    return {"user_id": name, "silent": silent, "usual": usual, "login_days": login_days, "risk": risk}


def night(lake, people, day=DAY, feed=(), opted_out=()):
    """`feed` has (days ago, status), and a person's `risk` is a week ago's and today's."""
    engagement, logins, risks = [], [], []
    for one in people:
        key = {"user_id": one["user_id"], "day": day}
        engagement.append(
            {**key, "segment": "unknown", "days_since_login": one["silent"], "personal_churn_days": one["usual"]}
        )
        logins.append({**key, "day": day - timedelta(days=one["silent"]), "login_days": one["login_days"]})
        if one["risk"]:
            risks.append({**key, "earlier_probability": one["risk"][0], "churn_probability": one["risk"][1]})
    lake.put("engagement", engagement).put("user_daily", logins).put("churn_risk", risks)
    lake.put("churn_definitions", [{"day": day, "segment": "all", "method": "ecdf_exo", "days": 8}])
    lake.put(
        "feed_health", [{"day": day - timedelta(days=n), "kind": "events", "status": status} for n, status in feed]
    )
    lake.put("known_users", [{"user_id": user, "opted_out": True, "is_excluded": False} for user in opted_out])
    lake.build("users", "churn_alerts", day=day)
    return [user for (user,) in lake.rows("SELECT user_id FROM churn_alerts WHERE day = ? ORDER BY rank", [day])]


@pytest.fixture
def lake(tmp_path):
    return Sandbox(tmp_path, checks=False)


def test_established_users_whose_risk_has_just_risen_come_first(lake):
    people = [
        person("one visit", silent=29, usual=None, login_days=1, risk=(0.97, 0.99)),
        person("nearly gone", silent=28, risk=(0.9, 0.98)),
        person("newcomer", usual=None, login_days=4),
        person("regular"),
        person("within their rhythm", usual=10),
        person("missed a day", silent=1, usual=1),
        person("churned", silent=31, risk=None),
        person("opted out"),
    ]
    assert night(lake, people, opted_out=["opted out"]) == ["regular", "newcomer", "nearly gone"]
    assert lake.rows("SELECT reason, last_seen, usual_gap_days, churn_probability FROM churn_alerts ORDER BY rank")[
        :2
    ] == [
        ("usually back within 3 days; silent for 9", date(2025, 6, 21), 3, 0.6),
        ("others are usually back within 8 days; silent for 9", date(2025, 6, 21), 8, 0.6),
    ]


def test_cooldown_and_the_new_and_repeat_flags(lake):
    night(lake, [person("still away"), person("away again")])
    people = [person("still away", silent=23), person("away again", silent=5), person("new")]
    assert night(lake, people, DAY + timedelta(days=14)) == ["new"]
    people[0]["silent"] += 1
    night(lake, people, day := DAY + timedelta(days=15))
    assert lake.rows("SELECT user_id, is_new, is_repeat FROM churn_alerts WHERE day = ? ORDER BY 1", [day]) == [
        ("away again", False, False),
        ("still away", False, True),
    ]


@pytest.mark.parametrize("status", ["low", "silent"])
def test_a_day_with_a_broken_feed_has_no_list_until_its_data_arrives(lake, status):
    assert night(lake, [person("regular")], feed=[(0, status)]) == []
    assert lake.rows("SELECT basis FROM churn_alert_days") == [("feed_down",)]
    assert night(lake, [person("regular")], feed=[(0, "ok")]) == ["regular"]


def test_silence_during_an_outage_does_not_count(lake):
    people = [person("daily", usual=1), person("weekly", usual=7)]
    outage = [(n, "silent") for n in (1, 2, 3)]
    assert night(lake, people, feed=outage) == []
    assert night(lake, people, DAY + timedelta(days=2), feed=[(n + 2, status) for n, status in outage]) == ["daily"]


def test_new_settings_redo_the_list_but_new_data_does_not(lake):
    assert night(lake, [person("a"), person("b")]) == ["a", "b"]
    assert night(lake, [person("c"), person("d")]) == ["a", "b"]
    lake.configure("[alerts]\nmax_users = 1")
    assert night(lake, [person("c"), person("d")]) == ["c"]


def test_the_holdout_is_stable_comes_from_above_the_cut_and_is_compared(lake):
    lake.configure("[alerts]\nmax_users = 60\nholdout_share = 0.25\ncooldown_days = 0")
    people = [person(f"u{n:03}", risk=(0, 1 - n / 300)) for n in range(200)]
    listed = night(lake, people)
    held_out = [user for (user,) in lake.rows("SELECT user_id FROM churn_holdout")]
    assert len(listed) == 60 and 10 <= len(held_out) <= 32
    assert sorted(listed + held_out) == [one["user_id"] for one in people[: 60 + len(held_out)]]
    assert night(lake, people, DAY + timedelta(days=1)) == listed

    returns = [(user, 14) for user in listed[:30] + held_out[:2]] + [(user, 15) for user in held_out[2:]]
    lake.put("user_daily", [{"user_id": user, "day": DAY + timedelta(days=n)} for user, n in returns])
    lake.put("churn_alerts", append=True).put("churn_holdout", append=True).put("churn_alert_days", append=True)
    lake.build("churn_alert_effect", day=DAY + timedelta(days=15))
    holdout, contacted = lake.rows("FROM churn_alert_effect ORDER BY arm")
    assert holdout[:3] == ("holdout", len(held_out), 2)
    wilson = binomtest(30, 60).proportion_ci(method="wilson")
    assert contacted[1:] == pytest.approx((60, 30, 0.5, wilson.low, wilson.high), abs=1e-4)
