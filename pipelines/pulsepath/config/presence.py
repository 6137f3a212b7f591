"""Who was really there."""

from pydantic import Field

from pulsepath.config.section import Section


class PassiveSettings(Section):
    """Events that happen without the person, such as a delivered push."""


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
