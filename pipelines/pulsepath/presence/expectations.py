"""How many users a day should have brought, from earlier days alone.

Days are positions in arrays. `learn` marks those that expectations are learned from, so an outage that is left out of
it cannot lower its own.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

WEEK = 7
HABITS = 3
# On a part's first days the chances rest on next to nothing.
_DAYS_TO_SETTLE = 3
# No one is certain to come, so one absence is never infinitely surprising.
_MOST_CERTAIN = 0.98
# One wild day must not blind the test for weeks.
_WILDEST = 25
# Assumed until a part's own swings are known.
_YOUNG_DISPERSION = 2
_MEDIAN_OF_CHI_SQUARED = 0.455


@dataclass(frozen=True)
class Visits:
    """One part of one feed. A habit is how often a user came in the week up to a visit: seldom, often or daily."""

    seen: np.ndarray
    """Users, by habit and day."""
    back: np.ndarray
    """Users whose previous visit was in this part, by their habit then, by gap less one, and by the day they came back.
    The last gap stands for all longer ones."""

    @cached_property
    def users(self) -> np.ndarray:
        return self.seen.sum(axis=0, dtype=float)

    @cached_property
    def away(self) -> np.ndarray:
        """Like `back`, those who could have come back after that gap: they had not been seen since."""
        away = np.zeros_like(self.back[:, :-1])
        away[:, 0, 1:] = self.seen[:, :-1]
        for gap in range(1, away.shape[1]):
            away[:, gap, 1:] = away[:, gap - 1, :-1] - self.back[:, gap - 1, :-1]
        return away

    @cached_property
    def recent_users(self) -> np.ndarray:
        """Those last seen in the week before each day."""
        return self.away[:, :WEEK].sum(axis=(0, 1))

    def age(self, learn: np.ndarray) -> np.ndarray:
        """How many days with users there have been to learn from, up to and with each day."""
        return np.cumsum(learn & (self.users > 0))


@dataclass(frozen=True)
class Returns:
    """For each day, how many of the users seen in the week before came back, and how many should have."""

    actual: np.ndarray
    expected: np.ndarray
    """NaN where there is too little history."""
    variance: np.ndarray
    chances: np.ndarray
    """Each user's chance, by habit, gap less one and day."""

    def surprise(self, share: float) -> np.ndarray:
        """The shortfall in standard deviations, over each unbroken run of days under `share` of the expectation."""
        short = self.actual < share * self.expected
        shortfall = _sums_over_runs(self.expected - self.actual, short)
        return shortfall / np.sqrt(np.maximum(_sums_over_runs(self.variance, short), 1))


def expected_returns(visits: Visits, learn: np.ndarray, weeks: int) -> Returns:
    """Counting returns, and not users, tells a part that is down from one whose users have moved on or were new."""
    away, back = visits.away[:, :WEEK], visits.back[:, :WEEK]
    actual = back.sum(axis=(0, 1))
    came, could = _sums_before(back * learn), _sums_before(away * learn)
    overall = came.sum(axis=(0, 1)) / (could.sum(axis=(0, 1)) + 1)
    chances = (came + overall) / (could + 1)
    age = visits.age(learn)
    settled = learn & (age > _DAYS_TO_SETTLE)
    weekday_factor = usual((actual + 1) / ((away * chances).sum(axis=(0, 1)) + 1), settled, weeks, first_days=1)
    chances = np.minimum(chances * weekday_factor, _MOST_CERTAIN)
    expected = (away * chances).sum(axis=(0, 1))
    by_chance = (away * chances * (1 - chances)).sum(axis=(0, 1)) + 0.25

    # People do not come independently of each other: news, weather and deadlines move them together.
    judged = learn & (age > 2 * WEEK) & ~np.isnan(expected)
    swings = recent((actual - expected) ** 2 / by_chance, judged, WEEK * weeks)
    mean = np.nansum(np.minimum(swings, _WILDEST), axis=1) / np.maximum(np.isfinite(swings).sum(axis=1), 1)
    dispersion = np.fmax(mean, median(swings) / _MEDIAN_OF_CHI_SQUARED)
    dispersion = np.maximum(dispersion, np.where(age > 3 * WEEK, 1, _YOUNG_DISPERSION))
    return Returns(actual, expected, by_chance * dispersion, chances)


def usual(values: np.ndarray, learn: np.ndarray, weeks: int, first_days: int = 5) -> np.ndarray:
    """The median of the same weekday's last `weeks` values. Until it has two, the least of the last seven days'."""
    result = np.where(_sums_before(learn) >= first_days, recent(values, learn, WEEK)[:, 0], np.nan)
    for weekday in range(WEEK):
        days = slice(weekday, None, WEEK)
        earlier = recent(values[days], learn[days], weeks)
        result[days] = np.where(np.isnan(earlier[:, 1]), result[days], median(earlier))
    return result


def recent(values: np.ndarray, learn: np.ndarray, length: int) -> np.ndarray:
    """For each day, a sorted row of the last `length` values learned before it, with NaN for any that are lacking."""
    windows = sliding_window_view(np.r_[np.full(length, np.nan), values[learn]], length)
    return np.sort(windows)[_sums_before(learn)]


def median(rows: np.ndarray) -> np.ndarray:
    """Of each row that `recent` gives."""
    count, row = np.isfinite(rows).sum(axis=1), np.arange(len(rows))
    return (rows[row, (count - 1) // 2] + rows[row, count // 2]) / 2


def _sums_before(values: np.ndarray) -> np.ndarray:
    return np.cumsum(values, axis=-1) - values


def _sums_over_runs(values: np.ndarray, in_run: np.ndarray) -> np.ndarray:
    totals = np.cumsum(np.where(in_run, values, 0))
    return totals - np.maximum.accumulate(np.where(in_run, 0, totals))
