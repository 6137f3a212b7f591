import csv
import logging
from datetime import UTC, datetime, timedelta

import pytest

from pulsepath.alerts import failed_deliveries, notify, send
from pulsepath.errors import PulsepathError
from tests.sandbox import Sandbox

YESTERDAY = datetime.now(UTC).date() - timedelta(days=1)
BEFORE = YESTERDAY - timedelta(days=1)
USERS = ["=SUM(A1)", "<!channel>", "Zoë"]


def lake_with(folder, *days, destinations=("${HOOK}",), settings="", basis="model", users=USERS):
    # A day more than the default, so that a test run across midnight sees the same ages.
    lake = Sandbox(folder, f"[alerts]\ndestinations = {list(destinations)}\nmax_age_days = 3\n{settings}")
    row = {"reason": "usually back within 3 days; silent for 9", "is_new": True}
    lake.put("churn_alerts", [{**row, "day": d, "rank": n, "user_id": u} for d in days for n, u in enumerate(users, 1)])
    return lake.put("churn_alert_days", [{"day": day, "basis": basis} for day in days]).build(day=max(days))


def announce(lake, day=YESTERDAY, notify=True):
    return send(lake.config, lake.store, day, notify)


def exported(lake, day=YESTERDAY):
    return lake.store.folder / "exports" / "churn_alerts" / f"{day}.csv"


def test_each_destination_hears_once_of_counts_and_location_but_no_ids(tmp_path, webhook, mailbox):
    webhook.start(), mailbox.start()
    lake = lake_with(tmp_path, YESTERDAY, destinations=["${HOOK}", "${MAIL}"])
    announce(lake), announce(lake)
    [post], [mail] = webhook.received, mailbox.received
    assert post["title"] == mail["Subject"] == f"pulsepath: 3 people to contact, as of {YESTERDAY}"
    for body in (post["message"], mail.get_body(["plain"]).get_content()):
        assert str(exported(lake)) in body
        assert not any(part in body for part in ("SUM", "channel", "Zo"))


def test_ids_are_sent_on_request_and_stay_text(tmp_path, webhook):
    webhook.start()
    announce(lake_with(tmp_path, YESTERDAY, settings="include_user_ids = true"))
    assert "2. %3C%21channel%3E: usually back" in webhook.received[0]["message"]


def test_the_csv_is_always_written_and_runs_no_formula(tmp_path):
    announce(lake := lake_with(tmp_path, YESTERDAY, destinations=[]))
    with exported(lake).open(encoding="utf-8-sig") as file:
        assert [row["user_id"] for row in csv.DictReader(file)] == ["'=SUM(A1)", "<!channel>", "Zoë"]


@pytest.mark.parametrize("down", ["webhook", "mailbox"])
def test_a_server_that_is_down_and_returns_gets_the_list_and_the_other_no_repeat(
    tmp_path, webhook, mailbox, down, caplog
):
    caplog.set_level(logging.DEBUG)
    late, punctual = (webhook, mailbox) if down == "webhook" else (mailbox, webhook)
    punctual.start()
    lake = lake_with(tmp_path, YESTERDAY, destinations=["${HOOK}", "${MAIL}"])
    with pytest.raises(PulsepathError, match="could not be reached") as failure:
        announce(lake)
    [visible] = failed_deliveries(lake.store)
    assert "s3cret" not in f"{failure.value} {visible} {caplog.text} {lake.store.read(f'deliveries/{YESTERDAY}.json')}"
    late.start()
    announce(lake), announce(lake)
    assert (len(late.received), len(punctual.received), failed_deliveries(lake.store)) == (1, 1, [])


def test_a_refused_delivery_is_retried_the_next_night(tmp_path, webhook):
    webhook.start().status = 503
    lake = lake_with(tmp_path, BEFORE, YESTERDAY)
    with pytest.raises(PulsepathError):
        announce(lake, BEFORE)
    webhook.status = 200
    announce(lake)
    assert [post["title"][-10:] for post in webhook.received] == [str(BEFORE), str(YESTERDAY)]


def test_a_failure_that_has_gone_stale_is_given_up_but_shown_until_a_list_gets_through(tmp_path, webhook):
    old = YESTERDAY - timedelta(days=9)
    lake = lake_with(tmp_path, old, YESTERDAY)
    strict = lake.config
    lake.configure('[alerts]\ndestinations = ["${HOOK}"]\nmax_age_days = 30')
    with pytest.raises(PulsepathError):
        announce(lake, old)
    webhook.start()
    send(strict, lake.store, old, True)
    assert "given up" in failed_deliveries(lake.store)[0]
    send(strict, lake.store, YESTERDAY, True)
    assert (len(webhook.received), failed_deliveries(lake.store)) == (1, [])


def test_nothing_is_sent_from_a_backfill_for_an_old_date_a_broken_feed_or_an_empty_list(tmp_path, webhook):
    webhook.start()
    old = YESTERDAY - timedelta(days=9)
    announce(lake_with(tmp_path / "backfill", YESTERDAY), notify=False)
    assert "old date" in announce(lake := lake_with(tmp_path / "old", old), old)[-1]
    assert exported(lake, old).exists()
    announce(lake_with(tmp_path / "down", YESTERDAY, basis="feed_down"))
    announce(lake_with(tmp_path / "empty", YESTERDAY, users=[]))
    assert webhook.received == []


@pytest.mark.parametrize(
    ("destination", "problem"), [("${NOT_SET}", "NOT_SET is not set"), ("nonsense s3cret", "not a valid Apprise URL")]
)
def test_a_bad_destination_is_named_without_its_secret_and_stops_no_other(tmp_path, webhook, destination, problem):
    webhook.start()
    config = Sandbox(tmp_path, f'[alerts]\ndestinations = ["{destination}", "${{HOOK}}"]').config
    with pytest.raises(PulsepathError, match=rf"destinations\[0\].*{problem}") as failure:
        notify(config, "A run failed", "Step churn")
    assert "s3cret" not in str(failure.value)
    assert webhook.received[0]["message"] == "Step churn"
