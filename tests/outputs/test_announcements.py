import logging
from datetime import timedelta

import pytest

from pulsepath.errors import PulsepathError
from pulsepath.operations.status import lake_status
from pulsepath.outputs.channels import notify
from tests.outputs.lakes import BEFORE, YESTERDAY, do, exported, lake_with, publish_list
from tests.sandbox import Sandbox

pytestmark = pytest.mark.usefixtures("one_catalog")


def announce(lake, **request):
    return do(lake, "alerts", **request)


def failed_deliveries(lake):
    return [problem for problem in lake_status(lake.config).problems if "not announced" in problem]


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


def test_a_webhook_keeps_its_query_string(tmp_path, webhook):
    webhook.start()
    query = "?api-version=2016-06-01&sp=%2Ftriggers%2Frun&sig=a%2Bb%3D&format=x&method=get&tag=1&tag=2&flag"
    announce(lake_with(tmp_path, YESTERDAY, destinations=["${HOOK}" + query]))
    assert webhook.paths == ["/hook/s3cret" + query]


def test_a_list_that_its_own_run_never_got_to_is_announced_by_the_next(tmp_path, webhook):
    webhook.start()
    announce(lake_with(tmp_path, BEFORE, YESTERDAY))
    assert [post["title"][-10:] for post in webhook.received] == [str(BEFORE), str(YESTERDAY)]


def test_goal_reviews_are_announced_once_with_no_id_or_reason(tmp_path, webhook):
    webhook.start()
    lake = lake_with(tmp_path, YESTERDAY, users=[], settings="include_user_ids = true")
    review = {"day": YESTERDAY, "user_id": "kimberly", "detail": "=chest pain"}
    lake.put("goal_reviews", [review | {"reason": reason} for reason in ("warning_sign", "paused")])
    lake.build(day=YESTERDAY)
    do(lake, "exports"), announce(lake), announce(lake)
    [post] = webhook.received
    file = lake.store.folder / "exports" / "goal_reviews" / f"{YESTERDAY}.csv"
    assert (post["title"], post["message"]) == (
        f"pulsepath: goals of 1 person to review, as of {YESTERDAY}",
        f"The list: {file}",
    )
    assert file.read_text().count("'=chest pain") == 2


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
    [visible] = failed_deliveries(lake)
    assert "s3cret" not in f"{failure.value} {visible} {caplog.text} {lake.store.read(f'deliveries/{YESTERDAY}.json')}"
    late.start()
    announce(lake), announce(lake)
    assert (len(late.received), len(punctual.received), failed_deliveries(lake)) == (1, 1, [])


def test_a_refused_delivery_is_retried_the_next_night(tmp_path, webhook):
    webhook.start().status = 503
    lake = lake_with(tmp_path, BEFORE)
    with pytest.raises(PulsepathError, match="status 503"):
        announce(lake)
    webhook.status = 200
    announce(publish_list(lake, YESTERDAY))
    assert [post["title"][-10:] for post in webhook.received] == [str(BEFORE), str(YESTERDAY)]


def test_a_failure_that_has_gone_stale_is_given_up_but_shown_until_a_list_gets_through(tmp_path, webhook):
    old = YESTERDAY - timedelta(days=9)
    lake = lake_with(tmp_path, old)
    strict = lake.config
    lake.configure('[alerts]\ndestinations = ["${HOOK}"]\nmax_age_days = 30')
    with pytest.raises(PulsepathError):
        announce(lake)
    webhook.start()
    lake.config = strict
    announce(lake)
    assert "given up" in failed_deliveries(lake)[0]
    announce(publish_list(lake, YESTERDAY))
    assert (len(webhook.received), failed_deliveries(lake)) == (1, [])


def test_nothing_is_sent_from_a_backfill_for_an_old_date_a_broken_feed_or_an_empty_list(tmp_path, webhook):
    webhook.start()
    old = YESTERDAY - timedelta(days=9)
    announce(lake_with(tmp_path / "backfill", YESTERDAY), day=YESTERDAY, backfill_from=YESTERDAY)
    announce(lake_with(tmp_path / "old", old))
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
