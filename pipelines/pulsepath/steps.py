"""The one list of steps. The CLI and Airflow both run it; each table's declaration names its step."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    name: str
    after: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    """Tables of which at least one must have rows, or the step is skipped."""
    needs_in_words: str = ""


_ACTIVITY = ("heart_rate", "activity_summaries")

STEPS = (
    Step("ingest"),
    Step("sessions", ("ingest",), ("events",), "events"),
    Step("metrics", ("sessions",), ("events", *_ACTIVITY), "events, heart rate or activity"),
    Step("navigation", ("metrics",), ("events",), "events"),
    Step("engagement", ("metrics",), ("events",), "events"),
    Step("churn", ("navigation", "engagement"), ("events",), "events"),
    Step("goals", ("metrics",), (*_ACTIVITY, "programme_starts", "goals_given"), "heart rate or activity"),
    Step("publish", ("churn", "goals")),
    Step("alerts", ("publish",)),
    Step("report", ("publish",)),
)
EVALUATE = Step("evaluate", ("publish",), ("events",), "events")
"""Run on demand, on the published tables."""

BY_NAME = {step.name: step for step in (*STEPS, EVALUATE)}


def prerequisites(name: str) -> list[str]:
    """Every step that must be done before this one, in order."""
    found = {earlier for direct in BY_NAME[name].after for earlier in (direct, *prerequisites(direct))}
    return [step.name for step in STEPS if step.name in found]


BUILD_STEPS = (*prerequisites("publish"), "publish", "evaluate")
"""The steps that can hold tables."""
