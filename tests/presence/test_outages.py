"""The search for outages, on planted ones and on falls that are none."""

import numpy as np
import pytest

from pulsepath.config.presence import FeedSettings
from pulsepath.presence.outages import WHOLE, account_for
from tests.presence.logs import hide, steady, visits, with_leavers

SEEDS = range(5)
HALF = slice(0, None, 2)
ANDROID = ("platform", "android")


def judge(came, parts=(), true_drops=()):
    counts = {WHOLE: visits(came)} | {part: visits(came, inside) for part, inside in dict(parts).items()}
    return account_for(counts, [], true_drops, FeedSettings())


def days(account, part=WHOLE, *, doubt=False):
    found = (one for one in account.outages if one.part == part and (doubt or one.reason != "doubt"))
    return sorted({day for one in found for day in range(one.start, one.stop)})


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("chance", [0.4, 0.7, 0.95])
def test_half_of_the_users_falling_silent_is_seen_from_its_first_day_with_no_attribute(seed, chance):
    account = judge(hide(with_leavers(steady(500, chance=chance, seed=seed)), HALF, slice(50, 56)))
    assert set(range(50, 56)) <= set(days(account, doubt=True)) <= set(range(50, 58))
    assert set(range(52, 56)) <= set(days(account))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_part_that_stops_is_named_and_the_rest_are_not_doubted(seed):
    for users in (slice(20), slice(100)):
        android = (np.arange(200) < users.stop)[:, None]
        account = judge(
            hide(steady(seed=seed), users, slice(40, 60)), {ANDROID: android, ("platform", "ios"): ~android}
        )
        assert [(one.part, one.start, one.stop) for one in account.outages] == [(ANDROID, 40, 60)]


@pytest.mark.parametrize("survivors", [0, 1, 4])
def test_an_outage_never_lowers_its_own_expectation(survivors):
    came = hide(steady(days=150), slice(survivors, None), slice(40, 130))
    came[:survivors] = True
    account = judge(came)
    assert days(account) == list(range(40, 130))
    assert account.expected_users[40:].min() > 120


def test_a_part_that_is_down_does_not_lower_the_whole_feeds_expectation():
    account = judge(hide(steady(days=90), HALF, slice(40, None)), {ANDROID: (np.arange(200) % 2 == 0)[:, None]})
    assert days(account, ANDROID) == list(range(40, 90))
    assert account.expected_users[-1] > 120


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("length", [1, 10])
def test_a_holiday_on_which_everyone_comes_half_as_much_is_not_down(seed, length):
    chance = np.full(70, 0.8)
    chance[45 : 45 + length] = 0.4
    account = judge(steady(400, chance=chance, seed=seed))
    assert days(account) == []
    assert len(days(account, doubt=True)) <= 2


def test_a_terms_end_is_believed_after_a_week():
    account = judge(steady(600, chance=np.r_[np.full(40, 0.7), np.full(30, 0.1)]))
    assert days(account) == list(range(40, 47))


def test_a_mass_silence_that_lasts_is_believed_in_the_end_or_when_confirmed():
    came = hide(steady(days=100), HALF, slice(40, None))
    assert days(judge(came), doubt=True) == list(range(40, 68))
    assert judge(came, true_drops=[45]).outages == []


def test_a_confirmed_stop_is_no_outage():
    assert judge(hide(steady(), slice(None), slice(40, None)), true_drops=[40]).outages == []


@pytest.mark.parametrize(("users", "chance"), [(8, 0.5), (20, 0.3), (30, 0.7), (200, 0.05)])
def test_a_small_apps_swings_are_seldom_called_down(users, chance):
    assert len(days(judge(steady(users, 700, chance)), doubt=True)) <= 7


def test_a_weekly_rhythm_and_a_part_that_closes_at_weekends_are_no_outage():
    chance = np.tile([0.9, 0.9, 0.9, 0.9, 0.9, 0.2, 0], (200, 10))
    chance[:40, 5::7] = 0
    account = judge(steady(chance=chance), {("segment", "clinic"): (np.arange(200) < 40)[:, None]})
    assert [one for one in account.outages if one.start >= 7] == []


def test_a_version_that_everyone_leaves_for_the_next_is_not_down():
    is_old = np.arange(70) < 45
    assert judge(steady(), {("app_version", "4.1"): is_old, ("app_version", "4.2"): ~is_old}).outages == []


@pytest.mark.parametrize("seed", SEEDS)
def test_a_days_verdict_does_not_depend_on_later_days(seed):
    random = np.random.default_rng(seed)
    came, android = with_leavers(steady(90, 100, seed=seed)), (np.arange(90) < 30)[:, None]
    for users in (slice(30), HALF, slice(None)):
        start = random.integers(25, 90)
        came = hide(came, users, slice(start, start + random.integers(1, 35)))
    whole = judge(came, {ANDROID: android})
    for n_days in random.integers(30, 100, 6):
        then = judge(came[:, :n_days], {ANDROID: android})
        for parts in ([WHOLE], [WHOLE, ANDROID]):
            before, after = ({day for part in parts for day in days(one, part, doubt=True)} for one in (then, whole))
            assert before == {day for day in after if day < n_days}


def test_an_app_that_starts_closing_on_sundays_is_soon_understood():
    chance = np.full(112, 0.8)
    chance[41::7] = 0
    assert max(days(judge(steady(days=112, chance=chance)), doubt=True)) < 70


def test_a_few_regulars_leaving_a_small_app_together_are_no_mass_silence():
    assert judge(hide(steady(14, chance=0.99), slice(4), slice(40, None))).outages == []


def test_a_large_part_that_is_down_does_not_take_the_rest_with_it():
    account = judge(hide(steady(), slice(140), slice(40, 50)), {ANDROID: (np.arange(200) < 140)[:, None]})
    assert [(one.part, one.start, one.stop) for one in account.outages] == [(ANDROID, 40, 50)]
