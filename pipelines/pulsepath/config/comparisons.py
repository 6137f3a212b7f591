"""Breakdowns, experiments and releases."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from pulsepath.config.engagement import EngagementSettings, MetricSettings
from pulsepath.config.section import Section


def _distinct(breakdowns: list[str | tuple[str, str]]) -> list[str | tuple[str, str]]:
    for breakdown in breakdowns:
        if not isinstance(breakdown, str) and (breakdown[0] == breakdown[1] or "all" in breakdown):
            raise ValueError("a pair takes two different attributes")
    return [breakdown for breakdown in dict.fromkeys(breakdowns) if breakdown not in ("all", "segment")]


def _as_text(value: Any) -> Any:
    """Attributes are stored as text, so `control = 0` means "0"."""
    return str(value).lower() if isinstance(value, int) else value


Breakdowns = Annotated[list[str | tuple[str, str]], AfterValidator(_distinct)]
Releases = dict[str, date]
Days = Annotated[int, Field(ge=1, le=366)]
GOAL_POLICY = "goal_policy"


class Experiment(Section):
    """A randomised test, whose arms are the values of an attribute."""

    attribute: str
    """The attribute that holds each user's arm, or `goal_policy` for the split of goal policies."""
    control: Annotated[str, BeforeValidator(_as_text)]
    """The arm that the others are compared with."""
    metrics: list[str] = Field(default=["retention_1d", "retention_7d", "actions"], min_length=1)
    """Any of `retention_Nd`, `login_days`, `sessions`, `actions`, `connection_seconds`, an app metric, a funnel's
    name, `churn`, `met_minutes` and `goals_met`. An ending such as `_28d` takes the place of `days`."""
    start: date | None = None
    """Users enter at their first login on or after this day. Unset: at their first login with an arm."""
    end: date | None = None
    """The last day on which a user can enter. Arms given after it are ignored."""
    days: Days = 7
    """How many days a metric covers, from the day that the user entered."""
    split: dict[str, PositiveFloat] = {}
    """The arms' intended shares, such as `{ old = 90, new = 10 }`. Unset: even. Arms not named are left out."""
    lower_is_better: list[str] = []
    """Metrics of which less is better. `churn` always is."""
    planned_users: PositiveInt | None = None
    """The size at which intervals are tightest; do not change it midway. Unset: those who enter in two weeks."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.start and self.end and self.end < self.start:
            raise ValueError("`end` is before `start`")
        if self.split and (self.control not in self.split or len(self.split) < 2):
            raise ValueError("`split` needs the control and at least one other arm")
        if unknown := [name for name in self.lower_is_better if name not in self.metrics]:
            raise ValueError(f"`lower_is_better` names `{unknown[0]}`, which is not in `metrics`")
        return self


class ComparisonSettings(Section):
    """What breakdowns, experiments and releases share."""

    max_values: int = Field(default=50, ge=1, le=1000)
    """In each of `breakdowns`, the values with most users keep their names, up to this many. The rest are `(other)`."""
    confidence: float = Field(default=0.95, ge=0.5, lt=1)
    """The level of intervals, and so of verdicts."""
    min_users: int = Field(default=30, ge=2)
    """With fewer users than this on either side, a comparison is `too few to tell`."""
    split_p_value: float = Field(default=0.001, gt=0, lt=1)
    """Group sizes that are less likely than this, given the intended split, make a verdict `invalid`."""
    max_unobserved_users: float = Field(default=0.05, ge=0, le=1)
    """A group's day is unobserved when the feed was down for more of its users than this share of its monthly ones."""
    max_unobserved_days: float = Field(default=0.25, ge=0, lt=1)
    """A period, or the time that an outcome covers, is unobserved when more than this share of its days are."""
    adjust_days: Days = 28
    """What a user did in this many days before they entered an experiment is used to narrow its intervals."""
    false_alarms: float = Field(default=0.01, gt=0, lt=1)
    """The chance of any false flag among the many things compared for one release, segment or list of signals."""
    release_weeks: int = Field(default=12, ge=3, le=104)
    """A release is judged against the week-on-week changes of this many weeks before it."""
    release_share: float = Field(default=0.1, gt=0)
    """An app version is released once those who took it up in a week come to this share of a day's active users."""
    max_versions: int = Field(default=8, ge=0)
    """Of the releases found by app version, the latest this many are compared. Those under `[releases]` all are."""
    stay_days: Days = 28
    """In `staying_signals`, a user stays if they log in during this many days after their first week."""
    stay_users: PositiveInt = 20_000
    """`staying_signals` looks at the latest newcomers whose outcome is known, up to this many."""


@dataclass(frozen=True)
class Outcome:
    """An experiment's metric, taken apart."""

    kind: str
    name: str
    days: int

    @classmethod
    def of(cls, metric: str, days: int, metrics: MetricSettings, engagement: EngagementSettings) -> Self:
        kinds = (
            {name: name for name in ("login_days", "churn", "met_minutes", "goals_met")}
            | dict.fromkeys(engagement.funnels, "funnel")
            | dict.fromkeys(metrics.amounts, "amount")
        )
        if metric in kinds:
            return cls(kinds[metric], metric, days)
        known = ", ".join(["retention_7d", *kinds])
        kinds["retention"] = "retention"
        if (parts := re.fullmatch(r"(.+)_([1-9]\d{0,2})d", metric)) and parts[1] in kinds:
            return cls(kinds[parts[1]], parts[1], int(parts[2]))
        raise ValueError(f"an experiment names the metric `{metric}`, which is not one of: {known}")


def check_experiments(
    experiments: dict[str, Experiment], metrics: MetricSettings, engagement: EngagementSettings
) -> None:
    """Raise ValueError where an experiment names a metric that does not exist."""
    for experiment in experiments.values():
        for metric in experiment.metrics:
            Outcome.of(metric, experiment.days, metrics, engagement)
