"""Who uses the app, and on which days. Days are numbered from the calendar's first."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pulsepath.demo.journeys import KINDS

COUNTRIES = {"Belgium": "Europe/Brussels", "India": "Asia/Kolkata"}
WEEKDAY_PULL = np.array([1.15, 1.1, 1.05, 1.0, 0.85, 0.8, 1.05])
TRAINING_DAYS = ["Tue,Sat", "Mon,Thu", "Wed,Sun", None]
DAY_SECONDS = 86_400


class Calendar:
    """The app's days, and its users' clocks on each."""

    def __init__(self, last_day: date, days: int) -> None:
        self.days = days
        self.first_day = last_day - timedelta(days - 1)
        noons = [datetime.combine(self.date(day), time(12)) for day in range(days)]
        self._midnights = np.array(
            [
                [noon.replace(tzinfo=ZoneInfo(zone)).timestamp() - DAY_SECONDS / 2 for noon in noons]
                for zone in COUNTRIES.values()
            ]
        )

    def date(self, day: int) -> date:
        return self.first_day + timedelta(day)

    def dates(self, day: NDArray[np.intp]) -> pa.Array:
        return pa.array(np.datetime64(self.first_day) + day)

    def instants(self, country: NDArray[np.intp], day: NDArray[np.intp], seconds: NDArray) -> pa.Array:
        """The moments that lie `seconds` after local midnight."""
        milliseconds = (self._midnights[country, day] + seconds) * 1000
        return pa.array(milliseconds.astype(np.int64), pa.timestamp("ms", "UTC"))


class People:
    """One array element per user."""

    def __init__(self, count: int, calendar: Calendar, rng: np.random.Generator) -> None:
        self.calendar = calendar
        self.ids = pa.array([f"u{number:06d}" for number in range(1, count + 1)])
        self.country = (rng.random(count) < 0.45).astype(np.intp)
        self.age = rng.triangular(18, 38, 76, count).astype(int)
        # A tenth of them come over from an earlier service on the first day.
        self.joined = np.sort(rng.uniform(-0.1, 1, count).clip(min=0) * calendar.days).astype(np.intp)
        self.taste = rng.dirichlet([1.2, 0.9, 0.8, 0.6, 0.2], count)
        self.keenness = rng.beta(1.8, 2.6, count)

        loyalty = 1.2 * self.taste[:, KINDS.index("social")] + self.keenness - 0.4 * self.country
        one_time = rng.random(count) < 0.4 - 0.4 * self.keenness
        self.lifetime = np.where(one_time, 1, 1 + rng.lognormal(3.3 + loyalty, 1.1)).astype(np.intp)
        self.break_from = self.joined + (self.lifetime * rng.uniform(0.2, 0.8, count)).astype(np.intp)
        self.break_days = np.where(~one_time & (rng.random(count) < 0.2), rng.integers(32, 90, count), 0)
        self.gone = self.joined + self.lifetime + self.break_days

        self.is_staff = np.arange(count) % 100 == 17
        self.opted_out = np.arange(count) % 25 == 11
        # Every 25th user who stays has a watch, and every 8th of the rest syncs daily totals from a phone.
        stayer = np.cumsum(~one_time)
        self.has_watch = ~one_time & (stayer % 25 == 1)
        self.has_phone_totals = ~one_time & ~self.has_watch & (stayer % 8 == 2)
        self.training_days = rng.integers(len(TRAINING_DAYS), size=count)

    def present(self, day: int) -> NDArray[np.intp]:
        """The users who have joined by this day, and are neither on a break nor gone."""
        user = np.flatnonzero(self.gone[: self.joined.searchsorted(day, "right")] > day)
        into_break = day - self.break_from[user]
        return user[(into_break <= 0) | (into_break > self.break_days[user])]

    def logins(self, day: int, rng: np.random.Generator) -> Logins:
        """Who opens the app on this day. Novelty wears off in a week or two, and interest fades before people leave."""
        user = self.present(day)
        tenure = day - self.joined[user]
        vigour = 1 - 0.8 * (tenure / (self.gone[user] - self.joined[user])) ** 2
        chance = self.keenness[user] * vigour * (1 + np.exp(-tenure / 7))
        opens = (tenure == 0) | (rng.random(len(user)) < chance * WEEKDAY_PULL[self.calendar.date(day).weekday()])
        return Logins(user[opens], np.full(opens.sum(), day), 1 + (self.keenness[user] * vigour)[opens])

    def table(self, **more: pa.Array) -> pa.Table:
        return pa.table(
            {
                "user_id": self.ids,
                "country": pa.array(COUNTRIES).take(self.country),
                "timezone": pa.array(COUNTRIES.values()).take(self.country),
                "age": self.age,
                "is_staff": self.is_staff,
                "opted_out": self.opted_out,
                "training_days": pa.array(TRAINING_DAYS).take(self.training_days),
                **more,
            }
        )


@dataclass(frozen=True)
class Logins:
    """One array element per user and login day."""

    user: NDArray[np.intp]
    day: NDArray[np.intp]
    expected_sessions: NDArray[np.float64]

    def joined_by(self, users: NDArray[np.intp], day: int) -> Logins:
        """With one session for each of these users who would not have come."""
        extra = np.setdiff1d(users, self.user)
        return Logins.concatenate([self, Logins(extra, np.full(len(extra), day), np.ones(len(extra)))])

    @staticmethod
    def concatenate(parts: list[Logins]) -> Logins:
        return Logins(*map(np.concatenate, zip(*((p.user, p.day, p.expected_sessions) for p in parts), strict=True)))
