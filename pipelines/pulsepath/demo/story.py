"""What happens to the app, for pulsepath to find: an outage, an experiment, two releases and a campaign.

Days are counted back from the last, so a short history has only the latest of them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pulsepath.demo.journeys import KINDS
from pulsepath.demo.people import DAY_SECONDS, Logins, People

PLATFORMS = ["ios", "android"]
VERSIONS = ["4.0", "4.1", "4.2"]
BROKEN_STEP = ("library", "lesson")
"""In the last version, on Android, it nearly always ends the session."""
DAYS_BEFORE_END = {"outage": 145, "experiment": 100, "harmless_release": 45, "broken_release": 17, "campaign_end": 21}
OUTAGE_DAYS = 5
REMINDED_FOR_DAYS = 45
"""Weekly reminders go on for this long after someone has left, unless they uninstall."""
CHANCE_OF_CONTACT = 0.5


@dataclass(frozen=True)
class Day:
    number: int
    logins: Logins
    reminded: NDArray[np.intp]
    uninstalled: NDArray[np.intp]
    contacts: pa.Table


class Story:
    """One array element per user."""

    def __init__(self, people: People, rng: np.random.Generator) -> None:
        self.people, self.calendar = people, people.calendar
        self.day_of = {name: self.calendar.days - 1 - back for name, back in DAYS_BEFORE_END.items()}
        count = len(people.ids)
        self.is_android = rng.random(count) < 0.5
        self.days_to_upgrade = rng.geometric(0.7, count) - 1
        self.uninstall_day = np.where(rng.random(count) < 0.3, people.gone + rng.geometric(0.1, count), np.inf)

        # The new onboarding brings many people back on their second day, and does no more than that.
        self.in_experiment = people.joined >= self.day_of["experiment"]
        self.has_new_onboarding = self.in_experiment & (rng.random(count) < 0.5)
        self.is_won_over = self.has_new_onboarding & (rng.random(count) < 0.6)
        # A call works best on those who come for the company.
        self.chance_to_respond = (0.15 + 1.5 * people.taste[:, KINDS.index("social")]).clip(max=0.8)

    def user_columns(self) -> dict[str, pa.Array]:
        return {"onboarding": pa.array(np.where(self.has_new_onboarding, "new", "old"), mask=~self.in_experiment)}

    def version(self, user: NDArray[np.intp], day: NDArray[np.intp]) -> NDArray[np.intp]:
        releases = [self.day_of["harmless_release"], self.day_of["broken_release"]]
        return np.searchsorted(releases, day - self.days_to_upgrade[user], "right")

    def is_broken(self, user: NDArray[np.intp], day: NDArray[np.intp]) -> NDArray[np.bool_]:
        return self.is_android[user] & (self.version(user, day) == len(VERSIONS) - 1)

    def is_lost(self, user: NDArray[np.intp], day: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Android's rows of a few days never arrive, in a history long enough to know what is usual before them."""
        start = self.day_of["outage"]
        return self.is_android[user] & (start >= 28) & (day >= start) & (day < start + OUTAGE_DAYS)

    def play(self, seed: np.random.SeedSequence) -> Iterator[Day]:
        people, rng = self.people, np.random.default_rng(seed)
        count = len(people.ids)
        last_login, login_days, last_chosen = np.zeros(count, int), np.zeros(count, int), np.full(count, -365)
        comes_back_on = np.where(self.is_won_over, people.joined + 1, -1)
        for day in range(self.calendar.days):
            is_installed = (people.joined <= day) & (day < self.uninstall_day)
            logins = people.logins(day, rng).joined_by(np.flatnonzero(is_installed & (comes_back_on == day)), day)
            last_login[logins.user] = day
            login_days[logins.user] += 1

            # Each Tuesday a coin decides which of the regulars who have gone quiet get a call.
            chosen = np.empty(0, np.intp)
            if self.calendar.date(day).weekday() == 1 and day <= self.day_of["campaign_end"]:
                is_quiet = (login_days >= 3) & (day - last_login >= 7) & (day - last_login < 21)
                is_free = is_installed & ~people.opted_out & ~people.is_staff & (day - last_chosen > 60)
                chosen = np.flatnonzero(is_quiet & is_free)
            is_called = rng.random(len(chosen)) < CHANCE_OF_CONTACT
            responds = chosen[is_called & (rng.random(len(chosen)) < self.chance_to_respond[chosen])]
            comes_back_on[responds] = day + rng.integers(1, 4, len(responds))
            last_chosen[chosen] = day

            is_due = ((day - people.joined) % 7 == 3) & (day < people.gone + REMINDED_FOR_DAYS)
            reminded, uninstalled = np.flatnonzero(is_installed & is_due), np.flatnonzero(self.uninstall_day == day)
            yield Day(day, logins, reminded, uninstalled, self._contacts(chosen, is_called, day))

    def _contacts(self, user: NDArray[np.intp], is_called: NDArray[np.bool_], day: int) -> pa.Table:
        evening = np.full(len(user), 0.75 * DAY_SECONDS)
        return pa.table(
            {
                "user_id": self.people.ids.take(user),
                "timestamp": self.calendar.instants(self.people.country[user], np.full(len(user), day), evening),
                "status": pa.array(["held_out", "contacted"]).take(is_called.astype(np.intp)),
                "probability": np.full(len(user), CHANCE_OF_CONTACT),
            }
        )
