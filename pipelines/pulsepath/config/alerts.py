"""Settings of the daily list of people to contact, and of its delivery."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from pulsepath.config.engagement import EventFilter
from pulsepath.config.section import Section

DEFAULT_LIST = "default"


class ListSettings(Section):
    """One of several lists."""

    max_users: int = Field(default=50, ge=1, le=100_000)
    """Most people on it each day."""


class GainSettings(Section):
    """Learning whom contact brings back, from contacts that a coin decided."""

    min_users: int = Field(default=500, ge=100)
    """With fewer randomised people who would have qualified for a list, nothing is learned."""
    standard_errors: float = Field(default=2.5, ge=0)
    """The model ranks the list only if, on people held out, it leads the rule by this many."""
    max_rows: int = Field(default=60_000, ge=1_000, le=1_000_000)
    """Most tosses to learn from: the latest."""
    refit_growth: float = Field(default=0.1, ge=0)
    """The model is fitted again when the tosses have grown by this share."""
    max_age_days: int = Field(default=28, ge=0)
    """And when it is older than this."""


class AlertSettings(Section):
    """Who is listed, and where word of the list goes."""

    max_users: int = Field(default=50, ge=1, le=100_000)
    """Most people on a day's list, unless there are `lists`."""
    lists: dict[Annotated[str, StringConstraints(pattern=r"^[a-z0-9_-]+$", max_length=60)], ListSettings] = {}
    """Named lists, as `[alerts.lists.coach]`, in place of the one. They are filled in this order, and share no one."""
    min_login_days: int = Field(default=3, ge=2)
    """People with fewer login days have no habit to win back, and are not listed."""
    min_silent_days: int = Field(default=3, ge=1)
    """Nobody is listed after a shorter silence, however unusual it is for them."""
    min_risk: float = Field(default=0.1, ge=0, le=1)
    """Nobody is listed with a lower `churn_probability`."""
    max_silent_share: float = Field(default=0.7, gt=0, le=1)
    """Nobody is listed once more than this share of `churn.silent_days` has passed in silence."""
    gone_risk: float = Field(default=0.9, ge=0, le=1)
    """From this `churn_probability` on, `gone_silent_share` is the limit instead."""
    gone_silent_share: float = Field(default=0.5, gt=0, le=1)
    """That limit, past which someone is all but gone."""
    completed_when: EventFilter | None = None
    """The event that ends the programme, such as `{ event = "course_completed" }`. Nobody is listed after it."""
    cooldown_days: int = Field(default=14, ge=0)
    """Someone who was listed or contacted stays off the lists for this many following days."""
    holdout_share: float = Field(default=0.0, ge=0, le=0.5)
    """Share of users, always the same ones, who go to `churn_holdout` instead of a list, so that `contact_effect` can
    show whether contacting people works, and the list can learn for whom."""
    return_days: int = Field(default=14, ge=1)
    """A login within this many days of being listed or contacted counts as a return."""
    gain_to_detect: float = Field(default=0.05, ge=0.001, lt=1)
    """The gain for which `contact_effect` says how many more people are needed."""
    gain: GainSettings = GainSettings()
    """Learning whom contact brings back."""
    destinations: list[str] = Field(default=[], repr=False)
    """Apprise URLs to notify, such as `"${SLACK_WEBHOOK}"`, `"jsons://example.org/hook"` or
    `"mailtos://ops:${SMTP_PASSWORD}@example.org"`. `${NAME}` is read from the environment."""
    include_user_ids: bool = False
    """Put the first 20 people and their reasons in the notification, beside the counts and the list's location."""
    max_age_days: int = Field(default=2, ge=0)
    """A list for a day further back than this is written but not announced, and a failed delivery is given up."""

    @property
    def sizes(self) -> dict[str, int]:
        return {name: named.max_users for name, named in self.lists.items()} or {DEFAULT_LIST: self.max_users}

    @model_validator(mode="after")
    def _completion_is_named(self) -> Self:
        if self.completed_when == EventFilter():
            raise ValueError("`completed_when` needs a condition, or every event would match")
        return self
