"""Settings for sessions, daily metrics and engagement."""

import builtins
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, StringConstraints, field_validator, model_validator

from pulsepath.config.section import Section

STANDARD_AMOUNTS = ("sessions", "actions", "connection_seconds")
LOYALTIES = ("weekly_loyalty", "loyalty_index")
# The other columns of the tables in which an app's metric becomes a column.
_TAKEN_NAMES = {
    *STANDARD_AMOUNTS,
    *LOYALTIES,
    *("user_id", "day", "segment", "login", "login_days", "lifetime_days", "gap_days"),
    *("days_since_login", "longest_silence_days", "recent_logins", "last_login", "next_login"),
    *("current_gap_days", "earlier_logins", "first_day", "rowid"),
    *("observed_silent_days", "is_observed", "unobserved"),
}

Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$", max_length=60)]
Share = Annotated[float, Field(gt=0, lt=1)]
Days = Annotated[int, Field(ge=1, le=3650)]
Angle = Literal["endo", "exo", "snp"]


def _as_texts(value: Any) -> list[Any]:
    """Properties are stored as typed, so `passed = true` has to match each way that exports spell it."""
    texts = []
    for one in value if isinstance(value, list | tuple) else [value]:
        if isinstance(one, bool):
            texts += [str(one).lower(), str(one), str(one).upper(), str(int(one))]
        else:
            texts.append(str(one) if isinstance(one, int | float) else one)
    return texts


Texts = Annotated[list[str], BeforeValidator(_as_texts)]


class Bounds(Section):
    """The range in which a numeric property must lie."""

    min: float | None = None
    """The smallest value that matches."""
    max: float | None = None
    """The largest value that matches."""


class EventFilter(Section):
    """Events that meet every condition given. A condition is one value or a list; `*` stands for any text."""

    screen: Texts = []
    """Screens that match, such as `["quiz", "lesson_*"]`."""
    event: Texts = []
    """Event names that match."""
    properties: dict[str, Annotated[Texts, Field(min_length=1)]] = {}
    """Values that match, by named property, such as `{ passed = true, level = "hard" }`."""
    ranges: dict[str, Bounds] = {}
    """Ranges that match, by named numeric property, such as `{ score = { min = 80 } }`."""


class AppMetric(Section):
    """A daily amount particular to the app."""

    kind: Literal["count", "sum", "time"] = "count"
    """`count` the matching events, `sum` a property of theirs, or `time` each until the next in its session."""
    where: EventFilter = EventFilter()
    """The events that count. By default, all."""
    property: str | None = None
    """The named property that a `sum` adds up. Values that are not numbers add nothing."""
    description: str = ""
    """What the metric means, for its column comment."""

    @model_validator(mode="after")
    def _property_goes_with_sum(self) -> Self:
        if (self.kind == "sum") != (self.property is not None):
            raise ValueError('`property` and `kind = "sum"` go together')
        return self

    @builtins.property
    def unit(self) -> str:
        return {"count": "events", "sum": "", "time": "s"}[self.kind]

    @builtins.property
    def meaning(self) -> str:
        return self.description or f"The app's own metric: a {self.kind} over the events that its filter matches."


class SessionSettings(Section):
    """How events are grouped into sessions."""

    gap_minutes: float = Field(default=30, gt=0, le=1440)
    """An event starts a new session when more than this has passed since the user's previous one."""


class MetricSettings(Section):
    """The figures kept for each user and day."""

    window_days: list[Days] = [3, 7, 15, 30]
    """Lengths of the trailing sums, such as `actions_7d`."""
    app: dict[Name, AppMetric] = {}
    """The app's own metrics, by name, as in `[metrics.app.videos_viewed]`. Each becomes a column."""

    @field_validator("window_days")
    @classmethod
    def _in_order(cls, lengths: list[int]) -> list[int]:
        return sorted(set(lengths))

    @field_validator("app")
    @classmethod
    def _names_are_free(cls, app: dict[str, AppMetric]) -> dict[str, AppMetric]:
        for name in app:
            if name in _TAKEN_NAMES or re.search(r"_\d+d$", name):
                raise ValueError(f"`{name}` is, or looks like, a built-in column; choose another name")
        return app

    @property
    def amounts(self) -> list[str]:
        """The metrics that add up over days, and are zero on a silent one."""
        return [*STANDARD_AMOUNTS, *self.app]

    @property
    def trailing_sums(self) -> dict[str, tuple[str, int]]:
        """The amount and the number of days behind each trailing sum, by column name."""
        return {f"{name}_{days}d": (name, days) for name in self.amounts for days in self.window_days}


class RcmmSettings(Section):
    """The churn definition by returning churners and missed metrics."""

    max_returning: Share = 0.3
    """The largest acceptable share of churners who come back."""
    max_missed: Share = 0.1
    """The largest acceptable share of a metric that churners produce after coming back."""
    metrics: list[str] = []
    """Metrics held to `max_missed` besides `connection_seconds` and `actions`."""

    @property
    def missed_metrics(self) -> list[str]:
        return list(dict.fromkeys(["connection_seconds", "actions", *self.metrics]))


class FunnelStep(EventFilter):
    """One step of a funnel: a filter with a label."""

    name: str = ""
    """The step's label in `funnels`. By default, its screens and events."""

    @property
    def label(self) -> str:
        return self.name or ", ".join([*self.screen, *self.event]) or "any event"


class Funnel(Section):
    """Steps that a user takes in order, with any other events in between."""

    steps: list[FunnelStep] = Field(min_length=2, max_length=20)
    """The steps, such as `[{ screen = "lesson" }, { event = "quiz_passed" }]`."""
    within_days: float = Field(default=7, gt=0, le=366)
    """The longest time from the first step to any later one."""


class EngagementSettings(Section):
    """Indicators, the score, churn definitions, retention and funnels."""

    max_gap_days: Days = 200
    """Longer gaps are left out of every reference, and users silent for longer have no row in `engagement`."""
    min_own_history: PositiveInt = 5
    """The fewest gaps, or earlier login days, of a user's own that an endo indicator needs."""
    min_reference_users: float = Field(default=5, ge=0)
    """A segment's reference gives way to everyone's if fewer people make it, counting unequal shares as fewer."""
    flag_level: Share = 0.9
    """A silent user is flagged when an indicator of days between logins reaches this."""
    low_level: Share = 0.1
    """A metric is flagged when its indicator is this or less."""
    indicator_metrics: list[str] = ["actions", "connection_seconds"]
    """Daily metrics that get ECDF indicators in `metric_indicators`."""
    activities: list[str] = []
    """App metrics, such as quizzes, whose days between occurrences get indicators in `activity_indicators`."""
    score: dict[str, Angle] = Field(
        default={"weekly_loyalty": "endo", "actions": "endo", "connection_seconds": "endo"}, min_length=1
    )
    """The score's components, scaled against the user's past (`endo`), the segment's (`exo`) or its day (`snp`)."""
    low_score: Share = 0.1
    """A score under this is low, if the day is also unusual for the user."""
    low_score_days: Days = 7
    """For how many days a silence that has become unusual for the user keeps `low_score` up."""
    rcmm: RcmmSettings = RcmmSettings()
    """Thresholds of the RCMM churn definition."""
    retention_periods: PositiveInt = 60
    """How many days, weeks and months `retention` follows each cohort for."""
    funnels: dict[Name, Funnel] = {}
    """Funnels by name, as in `[engagement.funnels.first_lesson]`."""

    @field_validator("indicator_metrics", "activities")
    @classmethod
    def _once_each(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(names))

    def check_metric_names(self, metrics: MetricSettings) -> None:
        """Raise ValueError where a setting names a metric that it cannot use."""
        _require("indicator_metrics", self.indicator_metrics, [*metrics.amounts, *LOYALTIES, *metrics.trailing_sums])
        _require("activities", self.activities, metrics.amounts)
        _require("score", self.score, [*metrics.amounts, *LOYALTIES])
        _require("rcmm.metrics", self.rcmm.metrics, metrics.amounts)


def check_property_names(metrics: MetricSettings, engagement: EngagementSettings, kept: Iterable[str]) -> None:
    """Raise ValueError where a metric or funnel reads a property that no source keeps, and so could never match."""
    filters = [metric.where for metric in metrics.app.values()]
    filters += [step for funnel in engagement.funnels.values() for step in funnel.steps]
    used = {name for one in filters for name in (*one.properties, *one.ranges)}
    used |= {metric.property for metric in metrics.app.values() if metric.property is not None}
    if unknown := sorted(used.difference(kept)):
        raise ValueError(f"a metric or funnel reads the property `{unknown[0]}`, which is in no source's `properties`")


def _require(setting: str, names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"engagement.{setting} names `{name}`, which is not one of: {', '.join(known)}")
