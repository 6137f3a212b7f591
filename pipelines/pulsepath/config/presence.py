"""Who was really there."""

import re
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from pulsepath.config.section import Section

EventName = Annotated[str, StringConstraints(min_length=1)]
FeedKind = Literal["events", "heart_rate", "activity", "workouts", "steps"]


class PassiveSettings(Section):
    """Events that happen without the person, such as a delivered push. In a name, `*` stands for any text."""

    events: list[EventName] = []
    """Passive events, beside the usual names and the preset's. Letter case, spaces and punctuation do not matter."""
    active: list[EventName] = []
    """Events that are never passive, whatever their name and whoever sent them."""
    uninstalls: list[EventName] = []
    """Events that say that the app was removed, beside the usual names. They are passive too."""
    server_side: bool = True
    """Whether an event that a server sent is passive. Set it to false if your server records what people do."""

    @property
    def added_pattern(self) -> str:
        return _pattern([*self.events, *self.uninstalls])

    @property
    def active_pattern(self) -> str:
        return _pattern(self.active)

    @property
    def uninstall_pattern(self) -> str:
        return _pattern(self.uninstalls)


def _pattern(names: list[str]) -> str:
    """A regular expression over the letters and digits of a name, in lower case."""
    return "|".join(re.sub(r"[^\w*]|_", "", name.lower()).replace("*", ".*") for name in names)


class AutomatedSettings(Section):
    """Accounts that do more in a day than a person could. They are left out of shared figures."""

    max_actions: int = Field(default=5000, ge=1)
    """An account with more actions than this on one day is automated."""
    burst_actions: int = Field(default=1000, ge=1)
    """So is one with this many on a day, if they come faster than `min_seconds_apart` on average."""
    min_seconds_apart: float = Field(default=2, ge=0)
    """The fastest pace that a person keeps up for `burst_actions` actions."""
    max_hours: float = Field(default=20, gt=0)
    """So is one that is connected for more hours than this on a day, with an action every quarter of an hour."""
    times_usual: float = Field(default=10, ge=0)
    """In each case the day must have this many times the actions of the median user's busiest day."""
    people: list[str] = []
    """Ids of users who are people, whatever they do."""


class KnownOutage(Section):
    """Days on which a feed, or a part of it, is known to have been down."""

    first_day: date
    """Its first day."""
    last_day: date | None = None
    """Its last day. Leave it out while the outage goes on."""
    kind: FeedKind = "events"
    """The feed."""
    attribute: str = "all"
    """For a part of the feed: `source`, `segment` or another attribute."""
    value: str = "all"
    """The part's value of it, such as `android`."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.last_day and self.last_day < self.first_day:
            raise ValueError("`last_day` is before `first_day`")
        if (self.attribute == "all") != (self.value == "all"):
            raise ValueError("`attribute` and `value` go together")
        return self


class TrueDrop(Section):
    """A fall in users that really happened, and is no outage."""

    day: date
    """Any day of it. Every outage that was found for this day is dropped, and expectations start afresh."""
    kind: FeedKind = "events"
    """The feed."""


class FeedSettings(Section):
    """Each day's users, in each feed and part of it, against what recent weeks lead one to expect."""

    weeks: int = Field(default=4, ge=2, le=52)
    """How many earlier weeks set the expectation."""
    min_expected_users: int = Field(default=5, ge=1)
    """A day that expects fewer users than this is too small to judge."""
    low_share: float = Field(default=0.4, gt=0, lt=1)
    """A day under this share of the expected users is `low`: the run warns, and sends no churn alerts."""
    stopped_share: float = Field(default=0.2, gt=0, lt=1)
    """A feed or a part of it has stopped when it is under this share of its expected users."""
    mass_silence_share: float = Field(default=0.15, gt=0, lt=1)
    """The least share of the expected users whose sudden silence is looked into, when no part explains it."""
    mass_silence_users: int = Field(default=10, ge=1)
    """The least number of them. A handful can leave in one week by chance."""
    min_surprise: float = Field(default=4, gt=0)
    """How many standard deviations a part's shortfall, or a mass silence, must reach."""
    max_drop_days: int = Field(default=28, ge=7, le=365)
    """A mass silence, or a feed that is low but has not stopped, is taken to be real after this many days."""
    max_part_days: int = Field(default=60, ge=1)
    """The same for a part that has stopped. A whole feed that has stopped is down until it recovers."""
    max_silent_days: int = Field(default=2, ge=0)
    """A run fails once the events have been missing for more days than this, unless the outage is declared."""
    max_lag_days: int = Field(default=2, ge=1)
    """`pulsepath status` exits 1 once the published day is more than this many days before today."""
    outages: list[KnownOutage] = []
    """Known outages, each as `[[feed.outages]]`."""
    true_drops: list[TrueDrop] = []
    """Falls that were real, each as `[[feed.true_drops]]`."""
    opening_days: int = Field(default=7, ge=0)
    """Users with no `signed_up` who are first seen in the log's first days are taken to be older than the log.
    Set it to 0 if the log starts with the app."""
    automated: AutomatedSettings = AutomatedSettings()
    """What marks an account as automated."""

    @property
    def longest_gap_days(self) -> int:
        """One more than the longest that a week's users can be away while a mass silence is followed."""
        return 7 + self.max_drop_days + 1
