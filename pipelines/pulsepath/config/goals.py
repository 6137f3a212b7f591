"""Settings for measuring exercise and for the weekly goals."""

from typing import Literal, Self

from pydantic import Field, model_validator

from pulsepath.config.section import Section


class ExerciseSettings(Section):
    """How heart rate and daily summaries become MET-minutes."""

    min_bpm: float = Field(default=25, gt=0)
    """Heart-rate samples below this are sensor faults, and ignored."""
    max_bpm: float = Field(default=230, gt=0)
    """Heart-rate samples above this are sensor faults, and ignored."""
    max_heart_rate_at_birth: float = Field(default=220, gt=0)
    """A person's maximum heart rate is this less their age."""
    moderate_from: float = Field(default=0.64, gt=0, le=1)
    """Share of the maximum heart rate from which a minute is moderate."""
    vigorous_from: float = Field(default=0.77, gt=0, le=1)
    """Share of the maximum heart rate from which a minute is vigorous."""
    moderate_met: float = Field(default=4, ge=1)
    """MET-minutes in a moderate minute, such as one of brisk walking."""
    vigorous_met: float = Field(default=8, ge=1)
    """MET-minutes in a vigorous minute, such as one of running."""

    @model_validator(mode="after")
    def _ranges_are_in_order(self) -> Self:
        for low, high in [("min_bpm", "max_bpm"), ("moderate_from", "vigorous_from"), ("moderate_met", "vigorous_met")]:
            if getattr(self, low) >= getattr(self, high):
                raise ValueError(f"{low} must be less than {high}")
        return self


class GoalSettings(Section):
    """How each week's exercise goal is chosen."""

    policy: Literal["network", "rules"] = "network"
    """Who chooses: the decision network, or the four-rule table. The guard rails bind both."""
    rules_share: float = Field(default=0.5, gt=0, lt=1)
    """With `split`, the share of people whose goals come from the rule table."""
    step_met_minutes: int = Field(default=120, ge=10, le=1000)
    """The first goal, and the size of a step. The five goals are its multiples, and the fifth is the target."""
    programme_weeks: int = Field(default=16, ge=1, le=104)
    """Length of the programme. The network plans to its end."""
    rolling_weeks: int = Field(default=8, ge=4, le=52)
    """How far the network plans ahead once the programme is over."""
    high_self_efficacy: float = Field(default=2.5, ge=1, le=4)
    """The rule table takes a week's mean answer as high from this value."""
    inactive_after_weeks: int = Field(default=4, ge=1, le=52)
    """People with no activity data and no answers for this long get no new goals until they return."""
    non_illness_factors: tuple[str, ...] = (
        "weather", "bad weather", "rain", "snow", "heat", "travel", "holiday", "vacation", "work",
    )  # fmt: skip
    """External factors that explain a bad week but do not bar a higher goal. Any other counts as illness."""
    workouts_per_week: int = Field(default=2, ge=1, le=7)
    """How many workouts a goal is split into."""
    history_weeks: int = Field(default=26, ge=8, le=104)
    """How many of a person's latest weeks the network reads."""
    learning_users: int = Field(default=3000, ge=0, le=50_000)
    """The tables are learned from a fixed sample of at most this many people. With 0 they stay at their priors."""
    capable_above: float = Field(default=0.7, gt=0, lt=1)
    """Similarity to the optimal case above which the profile is `capable`; on MET alone, `slow_but_gradual`."""
    static_below: float = Field(default=0.5, gt=0, lt=1)
    """Similarity to the optimal case below which the profile is `static`."""

    @model_validator(mode="after")
    def _profiles_do_not_overlap(self) -> Self:
        if self.static_below > self.capable_above:
            raise ValueError("static_below must not exceed capable_above")
        return self
