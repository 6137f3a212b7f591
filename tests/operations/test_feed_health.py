from datetime import date, timedelta

import pytest

from pulsepath.errors import CheckError
from tests.sandbox import Sandbox

MONDAY = date(2026, 1, 5)
WEEK = [100, 100, 100, 100, 100, 20, 0]  # quiet on Saturdays, closed on Sundays


def judge(tmp_path, users_by_day):
    rows = [
        {"shard": 0, "day": MONDAY + timedelta(days=offset), "kind": "events", "n_rows": 9 * users, "n_users": users}
        for offset, users in enumerate(users_by_day)
        if users
    ]
    sandbox = Sandbox(tmp_path).put("feed_volume", rows)
    sandbox.build("feed_health", day=MONDAY + timedelta(days=len(users_by_day) - 1))
    return [status for (status,) in sandbox.rows("SELECT status FROM feed_health ORDER BY day")]


def test_a_weekly_rhythm_is_not_an_outage(tmp_path):
    assert judge(tmp_path, WEEK * 5)[-7:] == ["ok"] * 6 + ["unknown"]


def test_a_collapse_is_low_and_two_empty_days_are_silent(tmp_path):
    assert judge(tmp_path, [*WEEK * 4, 20, 0, 0])[-3:] == ["low", "silent", "silent"]


@pytest.mark.parametrize("days_missing", [3, 60])
def test_a_stopped_feed_fails_the_run_however_long_it_lasts(tmp_path, days_missing):
    with pytest.raises(CheckError, match="freshness"):
        judge(tmp_path, WEEK * 4 + [0] * days_missing)


def test_the_run_passes_again_once_the_feed_is_back(tmp_path):
    assert judge(tmp_path, WEEK * 4 + [0] * 7 + [100])[-1] == "ok"


def test_a_tiny_app_is_not_judged(tmp_path):
    assert set(judge(tmp_path, [2, 1, 3] * 10 + [0] * 10)) == {"unknown"}
