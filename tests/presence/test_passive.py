"""What happens without the person is no visit."""

import json
from datetime import UTC, datetime, time, timedelta

import duckdb
import numpy as np
import pytest

from pulsepath.config import Config
from pulsepath.tables.templates import render
from tests.presence.logs import events, steady, with_leavers
from tests.sandbox import Sandbox
from tests.sessions.histories import day, event, random_events, table

SMALL_MODELS = "[churn]\ntrees = 5\nmax_training_rows = 2000\n"


def classify(name, preset=None, by_server=False, **settings):
    query = """{% from "macros/passive.sql" import is_passive, is_uninstall with context %}
        SELECT {{ is_passive("$1::VARCHAR", "$2::VARCHAR", "$3::BOOLEAN") }}, {{ is_uninstall("$1") }}
        FROM (SELECT $3)"""
    [found] = duckdb.execute(render(query, config=Config(passive=settings)), [name, preset, by_server]).fetchall()
    return {(False, False): "active", (True, False): "passive", (True, True): "uninstall"}[found]


def test_usual_names_in_any_spelling():
    passive = ["push_received", "PushReceived", "PUSH-DELIVERED", "Push Notification Received", "email_delivered"]
    passive += ["notification_receive", "reminder.sent", "background_sync", "bgFetch", "os_update", "$identify"]
    active = ["push_opened", "notification_open", "Application Backgrounded", "message_sent", "first_open", None]
    active += ["reminder_set", "notification_settings", "pushups_done", "group", "profile_updated", "session_start"]
    assert {classify(name) for name in passive} == {"passive"}
    assert {classify(name) for name in active} == {"active"}
    assert {classify(name) for name in ["app_remove", "Application Uninstalled", "uninstall"]} == {"uninstall"}


@pytest.mark.parametrize(
    ("preset", "name"),
    [
        ("ga4", "app_clear_data"),
        ("firebase", "app_store_subscription_renew"),
        ("amplitude", "[Amplitude] Application Updated"),
        ("mixpanel", "$ae_updated"),
        ("segment", "Install Attributed"),
        ("snowplow", "message_notification"),
        ("posthog", "$feature_flag_called"),
    ],
)
def test_each_vendor_has_names_of_its_own(preset, name):
    assert (classify(name, preset), classify(name)) == ("passive", "active")


def test_a_servers_record_is_passive_unless_it_is_of_a_page_or_an_opened_push():
    assert classify("Order Shipped", "segment", by_server=True) == "passive"
    assert classify("Order Shipped", "segment", by_server=True, server_side=False) == "active"
    assert {classify(name, "segment", by_server=True) for name in ("page", "Push Notification Tapped")} == {"active"}


def test_the_config_adds_and_overrules():
    settings = {"events": ["Geo fence *", "it's"], "active": ["app_update", "geofence_saved"], "uninstalls": ["bye"]}
    names = ["geofenceEntered", "ITS", "app_update", "Geofence Saved", "bye"]
    assert [classify(name, **settings) for name in names] == ["passive", "passive", "active", "active", "uninstall"]


@pytest.fixture(scope="module")
def vendors(tmp_path_factory):
    """Ann is in GA4's export, Bob in Segment's warehouse tables, Cy in its raw one and Di in a plain log."""
    folder = tmp_path_factory.mktemp("vendors")

    def ga4(number, name):
        time_us = int(datetime.combine(day(number), time(10), UTC).timestamp()) * 10**6
        return {"event_timestamp": time_us, "event_name": name, "user_pseudo_id": "phone", "user_id": "ann"}

    def segment(number, name, library):
        row = {"messageId": name, "anonymousId": "c", "userId": "cy", "type": "track", "event": name}
        return row | {"timestamp": f"{day(number)}T10:00:00Z", "context": {"library": {"name": library}}}

    ann = [ga4(0, "screen_view"), *(ga4(n, "notification_receive") for n in range(1, 41)), ga4(41, "app_remove")]
    cy = [segment(0, "Walk Started", "analytics-ios"), segment(1, "Plan Renewed", "analytics-node")]
    (folder / "warehouse").mkdir()
    files = {
        "ga4.json": "\n".join(map(json.dumps, ann)),
        "segment.json": "\n".join(map(json.dumps, cy)),
        "warehouse/screens.csv": f"id,anonymous_id,user_id,name,timestamp\nm1,b,bob,Home,{day(0)} 10:00:00",
        "warehouse/identifies.csv": f"id,anonymous_id,user_id,name,timestamp\nm2,b,bob,Bob Madeup,{day(0)} 10:01:00",
        "warehouse/tracks.csv": f"id,anonymous_id,user_id,event,timestamp\nm3,,bob,email_delivered,{day(1)} 03:00:00",
        "plain.csv": "user_id,timestamp,event\n"
        + "\n".join(
            f"di,{day(n)} 10:00:00,{name}" for n, name in enumerate(["walk", "push_received", "background_sync"])
        ),
    }
    for name, text in files.items():
        (folder / name).write_text(text + "\n")
    sources = {"ga4.json": 'preset = "ga4"', "plain.csv": 'kind = "events"'}
    sources |= dict.fromkeys(["segment.json", "warehouse/*.csv"], 'preset = "segment"')
    config = "".join(f'[[sources]]\npath = "{path}"\n{what}\n' for path, what in sources.items())
    return Sandbox(folder, config, checks=False).build("user_lifetimes", "passive_events", day=day(41))


def test_after_one_visit_pushes_and_servers_make_no_session_and_everyone_has_churned(vendors):
    visits = "SELECT user_id, day FROM {} ORDER BY ALL"
    expected = [(user, day(0)) for user in ("ann", "bob", "cy", "di")]
    assert vendors.rows(visits.format("sessions")) == vendors.rows(visits.format("user_daily")) == expected
    assert vendors.rows("SELECT count(*) FROM user_lifetimes WHERE churned") == [(4,)]
    assert vendors.rows("FROM uninstalls") == [("ann", day(41))]


def test_a_persons_name_in_an_identity_call_is_no_screen(vendors):
    assert vendors.rows("SELECT screen FROM events WHERE user_id = 'bob' AND screen NOT NULL") == [("Home",)]


def test_the_run_says_what_it_took_as_passive(vendors):
    [note] = [note for note in vendors.notes if note.startswith("taken as passive")]
    assert "notification_receive (40)" in note
    assert "background_sync (1)" in note


def test_an_unknown_name_that_behaves_passively_is_pointed_out_until_the_config_settles_it(tmp_path):
    came = steady(40, 20, 0.4)
    rows = events(came, event=lambda *_: "open") + events(came, event=lambda *_: "walk", tiebreak=lambda *_: 1)
    rows += [
        event(datetime.combine(day(n), time(3)), f"u{user}", event="wake_cb") for user in range(40) for n in range(20)
    ]
    lake = Sandbox(tmp_path, checks=False).put("events", table(rows)).build("passive_events", day=day(19))
    [warning] = lake.notes
    assert "no other sign of the person: wake_cb." in warning
    lake.configure('passive.active = ["wake_cb"]')
    assert lake.build("passive_events", day=day(19)).notes == []


def test_adding_passive_events_changes_no_session_login_indicator_or_list(tmp_path):
    random = np.random.default_rng(0)
    rows = random_events(0, days=80) + events(with_leavers(steady(120, 80, 0.5)))
    rows = [row for row in rows if row["day"] <= day(79)]
    passive = []
    for number, like in enumerate(random.choice(rows, 4000)):
        # Within a session, in the gap that ends one, and long before or after the person's own days.
        shift = timedelta(seconds=float(random.choice([0, 1, 1200, -1200, 86400 * 30, -86400 * 30]) * random.random()))
        moved = {"ts": like["ts"] + shift, "day": min(like["day"] + timedelta(days=shift.days), day(79))}
        stranger = {"user_id": "stranger"} if number % 100 == 0 else {}
        columns = {"event": "push_received", "segment": "server", "source": "crm", "tiebreak": number + 1}
        passive.append(like | moved | stranger | columns | {"is_passive": True, "attributes": {"platform": "web"}})

    names = ["sessions", "user_daily", "engagement", "metric_indicators", "feed_health", "churn_risk", "churn_alerts"]
    found = []
    for name, given in {"without": rows, "with": rows + passive}.items():
        lake = Sandbox(tmp_path / name, SMALL_MODELS + "min_users = 10\nmin_churners = 5", checks=False)
        lake.put("events", table(given)).build(*names, day=day(79))
        found.append({name: lake.rows(f"FROM {name} ORDER BY ALL") for name in names})
    assert all(found[0].values())
    assert [name for name in names if found[0][name] != found[1][name]] == []
