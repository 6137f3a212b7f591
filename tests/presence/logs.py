"""Synthetic logs as a matrix of who came on which day, and the same as counts or events."""

from datetime import datetime, time

import numpy as np

from pulsepath.config.presence import FeedSettings
from pulsepath.presence.expectations import Visits
from tests.sessions.histories import day, event


def steady(users=200, days=70, chance=0.7, seed=0):
    """Day 0 is a Monday. `chance` may vary by user and day."""
    return np.random.default_rng(seed).random((users, days)) < chance


def with_leavers(came, seed=0):
    """A third of the users leave for good at some time."""
    last = np.random.default_rng(seed).integers(10, came.shape[1], len(came))
    last[np.arange(len(came)) % 3 > 0] = came.shape[1]
    return came & (np.arange(came.shape[1]) < last[:, None])


def hide(came, users, days):
    seen = came.copy()
    seen[users, days] = False
    return seen


def visits(came, inside=None):
    """The counts of the part that the user-days `inside` are in, a visit at a time."""
    longest, n_days = FeedSettings().longest_gap_days, came.shape[1]
    seen, back = np.zeros((3, n_days), int), np.zeros((3, longest, n_days), int)
    inside = np.broadcast_to(True if inside is None else inside, came.shape)
    for row, is_inside in zip(came.tolist(), inside.tolist(), strict=True):
        days = [number for number, there in enumerate(row) if there]
        for today, following in zip(days, [*days[1:], None], strict=False):
            if is_inside[today]:
                week = sum(row[max(today - 6, 0) : today + 1])
                habit = (week >= 2) + (week >= 5)
                seen[habit, today] += 1
                if following:
                    back[habit, min(following - today, longest) - 1, following] += 1
    return Visits(seen, back)


def events(came, **columns):
    """A column is a function of the user's and the day's number."""
    return [
        event(
            datetime.combine(day(number), time(10)),
            f"u{user}",
            **{"screen": "home"} | {name: value(user, number) for name, value in columns.items()},
        )
        for user, number in np.argwhere(came).tolist()
    ]
