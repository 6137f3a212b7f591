"""What the log of runs says about figures that are missing or old.

Errors, warnings and most notes can name a file, and a file's name can hold an id, so they stay out of the report.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date

from pulsepath.report.blocks import NoData, Reader
from pulsepath.report.wording import listed, on
from pulsepath.steps import BY_NAME

_WITNESSES = {"navigation": "screens", "engagement": "active_users", "churn": "user_lifetimes", "goals": "goals"}
"""For each step that the report shows, a table that it brings up to the run's day."""


def require(lake: Reader, table: str, step: str) -> None:
    if not lake.has(table):
        raise NoData(_why_nothing_from(lake, step))


def _why_nothing_from(lake: Reader, step: str) -> str:
    if lake.manifest.day is None:
        return "No run has succeeded yet, so there is nothing to show. Data quality has what is known of the failure."
    match _last_time(lake, step):
        case None:
            return f"No run has got as far as the {step} step yet. A full “pulsepath run” fills this in."
        case ("skipped", _):
            return f"The {step} step was skipped: the sources hold no {BY_NAME[step].needs_in_words}."
    return f"The {step} step found nothing to work on."


def why_no_forecast(lake: Reader, opening: str) -> str:
    """The churn step's own note that starts with these words. Such a note holds only counts."""
    _, notes = _last_time(lake, "churn") or ("", [])
    note = next((note for note in notes if note.startswith(opening)), f"{opening} so far")
    return f"There is {note}."


def alarms(lake: Reader) -> Iterator[str]:
    """What a reader must know before trusting any section."""
    day = lake.manifest.day
    failed = "SELECT step FROM runs WHERE status = 'failed' AND version = (SELECT max(version) FROM runs)"
    for (step,) in lake.rows_of("runs", failed):
        shown = f"This is the last good night, {on(day)}." if day else "Nothing is published yet."
        yield f"The latest run failed at the {step} step. {shown} “pulsepath status” gives the cause."
    if day is None:
        return
    behind: defaultdict[date, list[str]] = defaultdict(list)
    for step, table in _WITNESSES.items():
        if (through := lake.through(table)) and through < day:
            behind[through].append(step)
    for through, steps in behind.items():
        yield f"The latest run stopped early. The figures for {listed(steps)} are still those of {on(through)}."
    down = "SELECT kind, status FROM feed_health WHERE day = ? AND status IN ('low', 'silent') ORDER BY kind"
    for kind, status in lake.rows_of("feed_health", down, day):
        yield f"The {kind.replace('_', ' ')} feed was {status} on {on(day)}, so a drop may be an outage, not people."


def _last_time(lake: Reader, step: str) -> tuple[str, list[str]] | None:
    """How the step ended, and its notes, when a published run last had work for it."""
    latest = """
        SELECT status, notes FROM runs WHERE step = ? AND published AND status <> 'unchanged'
        ORDER BY version DESC LIMIT 1"""
    return next(iter(lake.rows_of("runs", latest, step)), None)
