"""Who was really there."""

import re
from typing import Annotated

from pydantic import Field, StringConstraints

from pulsepath.config.section import Section

EventName = Annotated[str, StringConstraints(min_length=1)]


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


class FeedSettings(Section):
    """Each day's number of active users, against the same weekday in recent weeks."""

    weeks: int = Field(default=4, ge=2, le=52)
    """How many earlier weeks set the expectation."""
    min_expected_users: int = Field(default=5, ge=1)
    """A day that expects fewer users than this is too small to judge."""
    low_share: float = Field(default=0.4, gt=0, lt=1)
    """A day under this share of the expected users is `low`: the run warns, and sends no churn alerts."""
    max_silent_days: int = Field(default=2, ge=0)
    """A run fails once the events have been missing for more days than this."""
    max_lag_days: int = Field(default=2, ge=1)
    """`pulsepath status` exits 1 once the published day is more than this many days before today."""
