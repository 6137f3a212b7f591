"""Settings for measuring exercise and for the weekly goals."""

import re
from typing import Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from pulsepath.config.section import Section


class ExerciseSettings(Section):
    """How heart rate, steps, workouts and daily summaries become MET-minutes."""

    min_bpm: float = Field(default=25, gt=0)
    """Heart-rate samples below this are sensor faults, and ignored."""
    max_bpm: float = Field(default=230, gt=0)
    """Heart-rate samples above this are sensor faults, and ignored."""
    longest_sample_minutes: int = Field(default=10, ge=1, le=60)
    """A heart-rate sample with no interval of its own stands for this long at most."""
    max_heart_rate_at_birth: float = Field(default=220, gt=0)
    """A person's maximum heart rate is this less their age, unless they have a `max_heart_rate` of their own."""
    moderate_from: float = Field(default=0.64, gt=0, le=1)
    """Share of the maximum heart rate from which a minute is moderate."""
    vigorous_from: float = Field(default=0.77, gt=0, le=1)
    """Share of the maximum heart rate from which a minute is vigorous."""
    moderate_cadence: float = Field(default=100, gt=0)
    """Steps a minute from which a minute is moderate."""
    vigorous_cadence: float = Field(default=130, gt=0)
    """Steps a minute from which a minute is vigorous."""
    max_cadence: float = Field(default=300, gt=0)
    """More steps a minute than this are a total filed under one time. They count as steps, but give no minutes."""
    longest_step_minutes: int = Field(default=15, ge=1, le=1440)
    """Steps over a longer interval say nothing of pace. They count as steps, but give no minutes."""
    light_workouts: tuple[str, ...] = ()
    """More words that make a workout's type or intensity light, so that it gives no minutes."""
    moderate_workouts: tuple[str, ...] = ()
    """More words that make it moderate, as is any workout that nothing else describes."""
    vigorous_workouts: tuple[str, ...] = ()
    """More words that make it vigorous."""
    moderate_met: float = Field(default=4, ge=1)
    """MET-minutes in a moderate minute, such as one of brisk walking."""
    vigorous_met: float = Field(default=8, ge=1)
    """MET-minutes in a vigorous minute, such as one of running."""
    flat_hours: float = Field(default=4, gt=0)
    """A day is implausible if heart rate stays flat, and high enough to be exercise, for this long."""
    flat_within_bpm: float = Field(default=5, ge=0)
    """Heart rate is flat while it keeps this close to its mean."""
    most_daily_minutes: float = Field(default=720, gt=0)
    """A day with more minutes of exercise is implausible."""
    most_weekly_met_minutes: float = Field(default=10_000, gt=0)
    """A week with more MET-minutes is implausible."""
    least_coverage: float = Field(default=0.6, ge=0, le=1)
    """A week is only partly observed if the person was recorded for less than this share of their usual time."""
    usual_weeks: int = Field(default=8, ge=2, le=52)
    """How many earlier weeks say how much of the time a person is usually recorded."""

    @model_validator(mode="after")
    def _ranges_are_in_order(self) -> Self:
        for low, high in [
            ("min_bpm", "max_bpm"),
            ("moderate_from", "vigorous_from"),
            ("moderate_cadence", "vigorous_cadence"),
            ("vigorous_cadence", "max_cadence"),
            ("moderate_met", "vigorous_met"),
        ]:
            if getattr(self, low) >= getattr(self, high):
                raise ValueError(f"{low} must be less than {high}")
        return self


class MessageSettings(Section):
    """The participant's text: an opening, the plan, and a closing. Replace any part, in any language."""

    first: str = "Here is your first weekly goal."
    """The opening for a first goal."""
    up: str = "You reached last week's goal, so this week's is a little higher."
    """The opening when the goal rises."""
    same: str = "This week's goal is the same as your last one."
    """The opening when it stays."""
    down: str = "This week's goal is easier than your last one."
    """The opening when it falls."""
    other: str = "Here is your goal for this week."
    """The opening where none of those is known to be true, as after a pause or under a limit."""
    plan: str = "Aim for {minutes} minutes of brisk walking in all."
    """`{minutes}` is all the week's workouts as brisk walking."""
    walk: str = "{day}: walk for {walk} minutes."
    """One workout. `{day}` is its day and `{walk}` its minutes of walking."""
    walk_or_run: str = "{day}: walk for {walk} minutes, or run for {run}."
    """One workout for someone who may run it. `{run}` is its minutes of running."""
    closing: str = "Rest if you are unwell. If you have chest pain or feel faint, stop and get medical help at once."
    """Ends the text of every goal."""
    paused: str = "You have no exercise goal for now."
    """The whole text during a pause."""
    paused_by_report: str = (
        "Your exercise goals are paused because of what you reported. Please speak to a doctor or nurse before you "
        "exercise again. If you have chest pain, feel faint or are short of breath, get emergency help now."
    )
    """The whole text during a pause for a warning sign or injury."""
    days: tuple[str, str, str, str, str, str, str] = (
        "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday",
    )  # fmt: skip
    """The names of the days."""

    @field_validator("*")
    @classmethod
    def _placeholders_exist(cls, text: object, info: ValidationInfo) -> object:
        known = {"plan": ["minutes"], "walk": ["day", "walk"], "walk_or_run": ["day", "walk", "run"]}
        allowed = known.get(str(info.field_name), [])
        for name in re.findall(r"\{(.*?)\}", str(text)):
            if name not in allowed:
                raise ValueError(f"{{{name}}} is unknown here; this text can have {', '.join(allowed) or 'none'}")
        return text


class GoalSettings(Section):
    """How each week's exercise goal is chosen."""

    policy: Literal["network", "rules", "split"] = "network"
    """Who chooses: the decision network, the four-rule table, or one of them by a coin for each person."""
    rules_share: float = Field(default=0.5, gt=0, lt=1)
    """With `split`, the share of people whose goals come from the rule table."""
    step_met_minutes: int = Field(default=120, ge=10, le=1000)
    """The smallest goal, and the size of a step. The five goals are its multiples, and the fifth is the target."""
    programme_weeks: int = Field(default=16, ge=1, le=104)
    """Length of the programme. The network plans to its end."""
    rolling_weeks: int = Field(default=8, ge=4, le=52)
    """How far the network plans ahead once the programme is over."""
    high_self_efficacy: float = Field(default=2.5, ge=1, le=4)
    """The rule table takes a week's mean answer as high from this value."""
    inactive_after_weeks: int = Field(default=4, ge=1, le=52)
    """People with no activity data and no answers for this long get no new goals until they return."""
    recent_weeks: int = Field(default=4, ge=2, le=52)
    """A first goal, the length of workouts and the offer of running go by what the person did in this many weeks."""
    min_age: int = Field(default=18, ge=0, le=120)
    """Anyone known to be younger gets no goals."""
    pause_on_warning: bool = True
    """Whether a reported warning sign or injury pauses goals. If not, it counts as illness, and goes to review."""
    warning_words: tuple[str, ...] = ()
    """More words and phrases that report a warning sign or injury."""
    illness_words: tuple[str, ...] = ()
    """More that report an ordinary illness."""
    obstacle_words: tuple[str, ...] = ()
    """More that explain a bad week but do not bar a higher goal, as weather and work do."""
    filler_words: tuple[str, ...] = ()
    """More that say nothing by themselves, as "very" and "this week" do."""
    non_illness_factors: tuple[str, ...] | None = None
    """Replaces the built-in list of obstacles, where `obstacle_words` adds to it."""
    workouts_per_week: int = Field(default=2, ge=1, le=7)
    """How many workouts a goal is split into, unless that would make them too long for the person."""
    workout_stretch: float = Field(default=1.5, ge=1)
    """A workout is too long if it is over this many times the person's longest day of late."""
    easy_workout_minutes: int = Field(default=20, ge=5)
    """A walk of this length is not too long for anyone."""
    longest_workout_minutes: int = Field(default=75, ge=5)
    """A longer walk than this is too long for anyone."""
    running_from_minutes: float = Field(default=10, ge=0)
    """Running is offered only to people who have had a day with this many vigorous minutes of late."""
    older_from_age: int = Field(default=65, ge=0)
    """From this age, workouts are walks, of `older_workout_minutes` at most."""
    older_workout_minutes: int = Field(default=30, ge=5)
    """The longest walk from `older_from_age`."""
    review_after_misses: int = Field(default=3, ge=2, le=26)
    """This many missed goals in a row go to review."""
    review_below_chance: float = Field(default=0.1, ge=0, le=1)
    """A goal with a lower `chance_to_meet` goes to review."""
    history_weeks: int = Field(default=26, ge=8, le=104)
    """How many of a person's latest weeks the network reads."""
    learning_users: int = Field(default=3000, ge=0, le=50_000)
    """The tables are learned from a fixed sample of at most this many people. With 0 they stay at their priors."""
    capable_above: float = Field(default=0.7, gt=0, lt=1)
    """Similarity to the optimal case above which the profile is `capable`; on MET alone, `slow_but_gradual`."""
    static_below: float = Field(default=0.5, gt=0, lt=1)
    """Similarity to the optimal case below which the profile is `static`."""
    messages: MessageSettings = MessageSettings()

    @model_validator(mode="after")
    def _profiles_do_not_overlap(self) -> Self:
        if self.static_below > self.capable_above:
            raise ValueError("static_below must not exceed capable_above")
        return self
