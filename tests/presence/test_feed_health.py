"""From rows to `feed_health`, `feed_outages` and each user's unobserved days."""

import numpy as np
import pytest

from pulsepath.errors import CheckError, ConfigError
from tests.presence.logs import events, hide, steady, visits
from tests.sandbox import Sandbox
from tests.sessions.histories import day, event, table

WEEK = [30, 30, 30, 30, 30, 8, 0]  # quiet on Saturdays, closed on Sundays
SPELLS = "SELECT feed, user_id, first_day, last_day FROM unobserved_spells ORDER BY ALL"


def lake_of(folder, users_by_day, config="", *, checks=False):
    came = np.arange(30)[:, None] < np.array(users_by_day)
    lake = Sandbox(folder, config, checks=checks).put("events", table(events(came)))
    return lake.build("feed_health", day=day(len(users_by_day) - 1))


def statuses(lake):
    return [status for (status,) in lake.rows("SELECT status FROM feed_health ORDER BY day")]


def test_a_weekly_rhythm_is_ok_a_collapse_is_low_and_empty_days_are_silent_until_the_feed_is_back(tmp_path):
    found = statuses(lake_of(tmp_path, [*WEEK * 4, 5, 0, 0, 0, 0, 0, 0, 30]))
    assert found[-15:] == ["ok"] * 6 + ["unknown", "low", *["silent"] * 5, "unknown", "ok"]


def test_a_stopped_feed_fails_the_run_however_long_it_lasts_unless_that_is_declared(tmp_path):
    users = WEEK * 4 + [0] * 60
    with pytest.raises(CheckError, match="freshness"):
        lake_of(tmp_path / "found", users, checks=True)
    declared = lake_of(tmp_path / "declared", users, f"[[feed.outages]]\nfirst_day = {day(28)}", checks=True)
    assert f"the events feed is declared down, since {day(28)}; see feed_outages" in declared.notes


def test_a_tiny_app_is_not_judged(tmp_path):
    assert set(statuses(lake_of(tmp_path, [2, 1, 3] * 10 + [0] * 10))) == {"unknown"}


def test_each_part_and_kind_has_its_own_spells_night_by_night_and_late_rows_end_them(tmp_path):
    """Android stops on days 40 to 45, and the web source on 35 and 36. Pushes go on. Heart rate stops on day 43."""
    came = steady(90, 48, 0.9)
    came[:, [34, 37, 39, 43, 46]] = True
    android, web = np.arange(0, 30), np.arange(30, 50)
    seen = hide(hide(came, android, slice(40, 46)), web, slice(35, 37))
    columns = {
        "attributes": lambda user, number: {"platform": "android" if user < 30 else "ios", "v": str(number // 16)},
        "source": lambda user, _: "web" if user in web else "app",
    }
    rows = events(seen, **columns) + events(came, is_passive=lambda *_: True, tiebreak=lambda *_: 1)
    lake = Sandbox(tmp_path, "shards = 2", checks=False)
    pulses = [{"user_id": f"u{user}", "day": day(n), "bpm": 60} for user in range(9) for n in range(48) if n != 43]
    steps = [{"user_id": f"u{user}", "day": day(n), "steps": 60} for user in range(12) for n in range(48)]
    for first, last in [(0, 41), (42, 45), (46, 47)]:
        for name, given in {"events": rows, "heart_rate": pulses, "step_counts": steps}.items():
            new = [row for row in given if day(first) <= row["day"] <= day(last)]
            lake.put(name, table(new) if name == "events" else new, append=True)
        lake.build("unobserved_spells", day=day(last))
        if last == 41:
            assert lake.notes == [f"the events feed is down for one platform, since {day(40)}; see feed_outages"]
            assert statuses(lake).count("partial") == 4

    of_web = [("events", f"u{user}", day(35), day(36)) for user in web]
    of_pulses = [("exercise", f"u{user}", day(43), day(43)) for user in range(9)]
    of_android = [("events", f"u{user}", day(40), day(45)) for user in android]
    assert lake.rows(SPELLS) == sorted(of_android + of_web + of_pulses)

    counted, expected = np.zeros((3, 37, 48), int), visits(seen, (np.arange(48) // 16 == 1))
    part = "FROM feed_counts WHERE kind = 'events' AND attribute = 'v' AND value = '1'"
    for habit, gap, number, users in lake.rows(f"SELECT habit, gap_days, day - ?, n_users {part}", [day(0)]):
        counted[habit, gap, number] += users
    assert (counted[:, 0] == expected.seen).all()
    assert (counted[:, 1:] == expected.back).all()

    late = hide(came & ~seen, web, slice(None))
    lake.put("events", table(events(late, **columns)), append=True).build("unobserved_spells", day=day(47))
    assert lake.rows(SPELLS) == sorted(of_web + of_pulses)


def test_a_declared_part_is_unobserved_however_small_and_a_misspelt_one_is_pointed_out(tmp_path):
    outage = f'[[feed.outages]]\nfirst_day = {day(3)}\nlast_day = {day(4)}\nattribute = "segment"\nvalue = "%s"\n'
    rows = events(hide(np.ones((2, 8), bool), slice(None), slice(2, 4)), segment=lambda user, _: "ab"[user])
    lake = Sandbox(tmp_path, outage % "a" + outage % "B", checks=False).put("events", table(rows))
    assert lake.build("unobserved_spells", day=day(7)).rows(SPELLS) == [("events", "u0", day(3), day(3))]
    assert lake.notes == ["feed.outages names the segment `B`, which no user of the events feed has"]


def test_someone_who_lately_used_the_part_that_is_down_is_unobserved_too(tmp_path):
    outage = f'[[feed.outages]]\nfirst_day = {day(40)}\nattribute = "os"\nvalue = "android"'
    left_android = [35, 5, 0]
    rows = events(np.ones((3, 40), bool), attributes=lambda u, n: {"os": "android" if n < left_android[u] else "ios"})
    rows.append(event(f"{day(38)} 08:00", "u2", attributes={"os": "android"}))  # both on one day
    lake = Sandbox(tmp_path, outage, checks=False).put("events", table(rows))
    spells = lake.build("unobserved_spells", day=day(40)).rows(SPELLS)
    assert spells == [("events", user, day(40), day(40)) for user in ("u0", "u2")]


@pytest.mark.parametrize("rest", ["last_day = 2026-01-01", 'attribute = "platform"'])
def test_an_outage_that_makes_no_sense_is_refused(tmp_path, rest):
    with pytest.raises(ConfigError, match=r"feed\.outages"):
        Sandbox(tmp_path, f"[[feed.outages]]\nfirst_day = 2026-02-01\n{rest}")
