"""The one list of steps. The CLI and Airflow both run it. A step's tables are those in `sql/STEP/`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """Functions are named as `module:function`, so that listing the steps imports none of them."""

    name: str
    after: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    """Tables of which at least one must have rows, or the step is skipped."""
    needs_in_words: str = ""
    action: str = "pulsepath.engine.step:build_tables"
    """Called with the agenda and the step's result to fill in; after publishing, with the config and the store."""
    lands_with: str = ""
    """The builder that takes in the sources."""
    picks_day_with: str = ""
    """Finds the latest day that has arrived, in the tables that `lands_with` builds."""
    publishes: bool = False
    follows_every_publish: bool = False
    """It is done even by a run that stops before it."""
    judges: str = ""
    """The step whose tables must be built with the present config."""


_ACTIVITY = ("heart_rate", "activity_summaries", "recorded_workouts", "step_counts")
_ABOUT_GOALS = ("programme_starts", "goals_given", "goal_overrides", "external_factors")
_OUTPUTS = "pulsepath.outputs.exports:update_step"

STEPS = (
    Step(
        "ingest",
        action="pulsepath.engine.step:land_and_build_tables",
        lands_with="pulsepath.ingest.landing:land",
        picks_day_with="pulsepath.presence.latest_day:latest_day",
    ),
    Step("sessions", ("ingest",), ("events",), "events"),
    Step("metrics", ("sessions",), ("events", *_ACTIVITY), "events, heart rate or activity"),
    Step("navigation", ("metrics",), ("events",), "events"),
    Step("engagement", ("metrics",), ("events",), "events"),
    Step("goals", ("metrics",), (*_ACTIVITY, *_ABOUT_GOALS), "heart rate or activity"),
    Step("churn", ("navigation", "engagement", "goals"), ("events",), "events"),
    Step("comparisons", ("churn",)),
    Step("publish", ("comparisons",), publishes=True),
    Step("exports", ("publish",), action=_OUTPUTS, follows_every_publish=True),
    Step("destinations", ("publish",), action=_OUTPUTS, follows_every_publish=True),
    Step("alerts", ("exports",), action=_OUTPUTS),
    Step("report", ("exports", "destinations"), action=_OUTPUTS),
)
EVALUATE = Step("evaluate", ("publish",), ("events",), "events", publishes=True, judges="churn")
"""Run on demand, on the published tables."""

BY_NAME = {step.name: step for step in (*STEPS, EVALUATE)}


def prerequisites(name: str) -> list[str]:
    """Every step that must be done before this one, in order."""
    found = {earlier for direct in BY_NAME[name].after for earlier in (direct, *prerequisites(direct))}
    return [step.name for step in STEPS if step.name in found]


BUILD_STEPS = tuple(
    dict.fromkeys(
        name for step in BY_NAME.values() if step.publishes for name in (*prerequisites(step.name), step.name)
    )
)
"""The steps that can hold tables."""
