from datetime import date, timedelta

import pytest
from scipy.stats import binomtest

from pulsepath.errors import ConfigError
from tests.churn.planted import supply_empty
from tests.sandbox import Sandbox

DAY = date(2025, 6, 30)
NEXT = DAY + timedelta(days=1)


def ago(days):
    return DAY - timedelta(days=days)


def person(name, silent=9, usual=3, login_days=40, risk=(0.1, 0.6), **more):
    return {"user_id": name, "silent": silent, "usual": usual, "login_days": login_days, "risk": risk, **more}


def night(lake, people, day=DAY):
    """A person's `risk` is a week ago's and today's."""
    engagement, logins, risks = [], [], []
    for one in people:
        key = {"user_id": one["user_id"], "day": day}
        silence = {"days_since_login": one["silent"], "observed_silent_days": one.get("observed", one["silent"])}
        engagement.append({**key, **silence, "segment": "unknown", "personal_churn_days": one["usual"]})
        logins.append({**key, "day": day - timedelta(days=one["silent"]), "login_days": one["login_days"]})
        if one["risk"]:
            earlier, now = one["risk"]
            risks.append(
                {**key, "earlier_probability": earlier, "churn_probability": now, "risk_factors": one.get("codes")}
            )
    lake.put("engagement", engagement).put("user_daily", logins).put("churn_risk", risks)
    lake.put("churn_definitions", [{"day": day, "breakdown": "all", "segment": "all", "method": "ecdf_exo", "days": 8}])
    lake.build("users", "completions", "churn_withdrawals", day=day)
    query = "SELECT user_id FROM churn_alerts WHERE day = ? ORDER BY list, rank"
    return [user for (user,) in lake.rows(query, [day])]


def users(lake, **flags):
    rows = [{"user_id": user, "opted_out": False, "is_excluded": False, **own} for user, own in flags.items()]
    lake.put("known_users", rows)


def contact(user, days_ago, status="contacted"):
    return {"user_id": user, "day": ago(days_ago), "ts": f"{ago(days_ago)} 10:00:00", "status": status}


def spell(user, first, last):
    return {"feed": "events", "user_id": user, "first_day": first, "last_day": last}


@pytest.fixture
def lake(tmp_path):
    return supply_empty(Sandbox(tmp_path, checks=False), "churn_alerts", but=["completions"])


def test_established_users_whose_risk_has_just_risen_come_first(lake):
    people = [
        person("one visit", usual=None, login_days=1, risk=(0.97, 0.99)),
        person("just stopped, surely", risk=(0.98, 0.99)),
        person("all but gone", silent=16, risk=(0.5, 0.95)),
        person("hardly any time left", silent=22),
        person("little risk", risk=(0.01, 0.09)),
        person("newcomer", usual=None, login_days=4),
        person("regular"),
        person("within their rhythm", usual=10),
        person("missed a day", silent=1, usual=1),
        person("churned", silent=31, risk=None),
    ]
    assert night(lake, people) == ["regular", "newcomer", "just stopped, surely"]
    query = "SELECT reason, last_seen, usual_gap_days, churn_probability, basis, expected_gain FROM churn_alerts"
    assert lake.rows(f"{query} ORDER BY rank LIMIT 2") == [
        ("usually back within 3 days; silent for 9", ago(9), 3, 0.6, "model", None),
        ("others are usually back within 8 days; silent for 9", ago(9), 8, 0.6, "model", None),
    ]


def test_people_who_should_be_left_alone_are(lake):
    lake.configure('[alerts]\ncompleted_when = { event = "graduated" }')
    users(
        lake,
        opted_out={"opted_out": True},
        unknown={"opted_out": None},
        completed={"completed": ago(20)},
        will_complete={"completed": NEXT},
    )
    lake.put("events", [{"user_id": "graduate", "day": ago(3), "event": "graduated", "is_passive": True}])
    lake.put("automated_users", [{"user_id": "bot"}])
    lake.put("current_goals", [{"user_id": "paused", "status": "paused"}])
    lake.put(
        "contacts",
        [
            contact("called", 14),
            contact("called long ago", 15),
            contact("their control", 2, "held_out"),
            contact("no answer", 1, "not_reached"),
        ],
    )
    left_alone = ["opted_out", "unknown", "completed", "graduate", "bot", "paused", "called", "their control"]
    listed = ["called long ago", "no answer", "will_complete"]
    assert night(lake, [person(name) for name in left_alone + listed]) == listed


def test_a_completion_event_needs_a_condition(lake):
    with pytest.raises(ConfigError, match="needs a condition"):
        lake.configure("[alerts]\ncompleted_when = {}")


def test_there_is_no_list_until_the_users_source_has_delivered(lake):
    lake.configure('[[sources]]\nkind = "users"\npath = "users.csv"\nname = "accounts"')
    assert night(lake, [person("regular")]) == []
    assert lake.rows("SELECT basis FROM churn_alert_days") == [("consent_unknown",)]
    lake.put("source_files", [{"source": "accounts", "kind": "users"}])
    assert night(lake, [person("regular")]) == ["regular"]


def test_a_row_has_what_a_caller_opens_with(lake):
    visit = [("10:00", "home", "open", False), ("10:05", "/plans/12345", "skip", False), ("23:00", "x", "push", True)]
    lake.put(
        "events",
        [
            {
                "user_id": "ann",
                "day": ago(9),
                "ts": f"{ago(9)} {at}",
                "screen": screen,
                "event": event,
                "is_passive": passive,
            }
            for at, screen, event, passive in visit
        ],
    )
    lake.put("sessions", [{"user_id": "ann", "screens": ["home", "quiz", "home"]}])
    lake.put("screens", [{"screen": name} for name in ("home", "quiz", "end")])
    lake.put("uninstalls", [{"user_id": "ann", "day": ago(4)}, {"user_id": "bob", "day": ago(50)}])
    lake.put("current_goals", [{"user_id": "ann", "week_start": DAY, "goal_met_minutes": 240, "status": "active"}])
    lake.put("activity_daily", [{"user_id": "ann", "day": ago(n), "met_minutes": 40} for n in (0, 1, 7, 8)])
    lake.put("contacts", [contact("ann", 40), contact("ann", 3, "not_reached")])
    lake.put("contact_details", "SELECT 'ann' AS user_id, MAP {'email': 'ann@example.org'} AS fields")
    night(lake, [person("ann", codes=["slowing"]), person("bob", risk=(0.5, 0.5))])
    ann, bob = lake.rows("""
        SELECT reason, last_screen, last_event, progress, goal_met_minutes, last_week_met_minutes, risk_factors,
            n_contacts, last_contacted, last_contact_status, contact_fields
        FROM churn_alerts ORDER BY user_id""")
    assert ann == (
        "usually back within 3 days; silent for 9; uninstalled the app on 2025-06-26",
        "/plans/:id",
        "skip",
        "came on 40 days since 2025-06-21; saw 2 of 3 screens",
        240,
        80,
        "the silence took their risk from 10% to 60%; visits were already further apart",
        1,
        ago(3),
        "not_reached",
        {"email": "ann@example.org"},
    )
    assert (bob[0], *bob[4:]) == ("usually back within 3 days; silent for 9", None, None, None, 0, None, None, None)


def test_cooldown_and_the_new_and_repeat_flags(lake):
    night(lake, [person("still away", silent=3), person("away again"), person("not reached", silent=3)])
    lake.put("contacts", [contact("not reached", 0, "not_reached")])
    people = [person("still away", 17), person("away again", 5), person("new"), person("not reached", 17)]
    assert night(lake, people, DAY + timedelta(days=14)) == ["new", "not reached"]
    people[0]["silent"] += 1
    night(lake, people, day := DAY + timedelta(days=15))
    assert lake.rows("SELECT user_id, is_new, is_repeat FROM churn_alerts WHERE day = ? ORDER BY 1", [day]) == [
        ("away again", False, False),
        ("still away", False, True),
    ]


def test_a_day_with_a_broken_feed_has_no_list_until_its_data_arrives(lake):
    lake.put("feed_health", [{"day": DAY, "kind": "events", "status": "low"}])
    assert night(lake, [person("regular")]) == []
    assert lake.rows("SELECT basis FROM churn_alert_days") == [("feed_down",)]
    assert night(lake.put("feed_health"), [person("regular")]) == ["regular"]


def test_only_the_silence_since_an_outage_counts(lake):
    spells = [spell("down now", ago(2), DAY), spell("just up", ago(4), ago(2)), spell("long up", ago(38), ago(3))]
    people = [person("down now", observed=6), person("just up", observed=6), person("long up", silent=40, observed=4)]
    assert night(lake.put("unobserved_spells", spells), people) == ["long up"]
    assert lake.rows("SELECT n_eligible, n_unobserved FROM churn_alert_days") == [(1, 2)]
    assert lake.rows("SELECT reason FROM churn_alerts") == [("usually back within 3 days; silent for 4",)]


def test_late_data_withdraws_a_wrong_listing_and_its_cooldown(lake):
    names = ["hidden", "opts out", "right", "still right", "was active"]
    assert night(lake, [person(name) for name in names]) == names
    issued = lake.rows("FROM churn_alerts ORDER BY rank")
    users(lake, **{"opts out": {"opted_out": True}})
    lake.put("unobserved_spells", [spell("hidden", ago(5), ago(1))])
    later = [person(name, silent) for name, silent in zip(names, (12, 12, 12, 10, 4), strict=True)]
    assert night(lake, later, DAY + timedelta(days=3)) == ["was active", "hidden"]
    assert lake.rows("SELECT user_id, reason FROM churn_withdrawals WHERE day = ? ORDER BY 1", [DAY]) == [
        ("hidden", "unobserved"),
        ("opts out", "opted_out"),
        ("was active", "was_active"),
    ]
    assert lake.rows("FROM churn_alerts WHERE day = ? ORDER BY rank", [DAY]) == issued


def test_new_settings_redo_the_list_but_new_data_does_not(lake):
    assert night(lake, [person("a"), person("b")]) == ["a", "b"]
    assert night(lake, [person("c"), person("d")]) == ["a", "b"]
    lake.configure("[alerts]\nmax_users = 1")
    assert night(lake, [person("c"), person("d")]) == ["c"]


def test_named_lists_fill_in_order_and_share_no_one(lake):
    lake.configure("[alerts.lists.coach]\nmax_users = 2\n[alerts.lists.all-push]\nmax_users = 3")
    night(lake, [person(f"u{n}", risk=(0, 1 - n / 10)) for n in range(7)])
    assert lake.rows("SELECT list, rank FROM churn_alerts ORDER BY user_id") == [
        *[("coach", rank) for rank in (1, 2)],
        *[("all-push", rank) for rank in (1, 2, 3)],
    ]
    assert lake.rows("SELECT n_eligible, n_listed, n_beyond_cap FROM churn_alert_days") == [(7, 5, 2)]


def test_the_holdout_is_stable_comes_from_above_the_cut_and_is_compared(lake):
    lake.configure("[alerts]\nmax_users = 120\nholdout_share = 0.25\ncooldown_days = 0")
    people = [person(f"u{n:03}", risk=(0, 1 - n / 300)) for n in range(200)]
    listed = night(lake, people)
    held_out = [user for (user,) in lake.rows("SELECT user_id FROM churn_holdout")]
    assert len(listed) == 120 and 30 <= len(held_out) <= 55
    assert sorted(listed + held_out) == [one["user_id"] for one in people[: 120 + len(held_out)]]
    assert night(lake, people, NEXT) == listed

    visits = [(user, 14) for user in listed[:60] + held_out[:2]] + [(user, 15) for user in held_out[2:]]
    visits += [(user, -9) for user in listed + held_out]
    logins = [{"user_id": user, "day": DAY + timedelta(days=n)} for user, n in visits]
    lake.put("user_daily", logins).put("login_traits", logins)
    lake.put("memberships", [{"user_id": one["user_id"], "valid_from": ago(9), "cell": 1} for one in people])
    lake.put("breakdown_groups", [{"cell": 1, "breakdown": "all", "segment": "all"}])
    lake.build("churn_alert_effect", day=DAY + timedelta(days=15))
    holdout, contacted = lake.rows("FROM churn_alert_effect ORDER BY arm")
    assert holdout[:3] == ("holdout", len(held_out), 2)
    wilson = binomtest(60, 120).proportion_ci(method="wilson")
    assert contacted[1:6] == pytest.approx((120, 60, 0.5, wilson.low, wilson.high), abs=1e-4)
    assert lake.rows("SELECT n_contacted, n_held_out, difference, verdict FROM contact_effect") == [
        (120, len(held_out), pytest.approx(0.5 - 2 / len(held_out)), "better")
    ]
