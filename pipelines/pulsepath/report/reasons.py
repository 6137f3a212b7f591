"""Why figures are missing or old, as far as the log of runs says. Its messages can name files, so it goes by codes."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from pulsepath.report.lake import NoData, Reader
from pulsepath.report.wording import listed, on
from pulsepath.steps import BY_NAME

_WITNESSES = {"navigation": "screens", "engagement": "active_users", "churn": "user_lifetimes", "goals": "goals"}
"""For each step that the report shows, a table that it brings up to the run's day."""


def require(lake: Reader, table: str, step: str) -> None:
    if not lake.has(table):
        raise NoData(why_nothing_from(lake, step))


def why_nothing_from(lake: Reader, step: str) -> str:
    if lake.manifest.day is None:
        return "No run has succeeded yet, so there is nothing to show. Data quality has what is known of the failure."
    latest = "SELECT arg_max(status, version) FROM runs WHERE step = ? AND published"
    match lake.rows_of("runs", latest, step):
        case [] | [(None,)]:
            return f"No run has got as far as the {step} step yet. A full “pulsepath run” fills this in."
        case [("skipped",)]:
            return f"The {step} step was skipped: the sources hold no {BY_NAME[step].needs_in_words}."
    return f"The {step} step found nothing to work on."


def why_no_forecast(lake: Reader) -> str:
    churn = lake.config.churn
    return (
        f"There is too little data for a forecast. It takes {churn.min_users:,} people, of whom "
        f"{churn.min_churners:,} were seen to churn and as many to come back."
    )


def steps_behind(lake: Reader) -> Iterator[str]:
    behind: defaultdict[date, list[str]] = defaultdict(list)
    for step, table in _WITNESSES.items():
        if (through := lake.through(table)) and lake.manifest.day and through < lake.manifest.day:
            behind[through].append(step)
    for through, steps in behind.items():
        yield f"The latest run stopped early. The figures for {listed(steps)} are still those of {on(through)}."


def stale_at(lake: Reader) -> datetime | None:
    """When `pulsepath status` will start to say that this day is too old."""
    if lake.manifest.day is None:
        return None
    first_late_day = lake.manifest.day + timedelta(lake.config.feed.max_lag_days + 1)
    return datetime.combine(first_late_day, time(), ZoneInfo(lake.config.timezone))


def failure(lake: Reader) -> Iterator[str]:
    failed = "SELECT step FROM runs WHERE status = 'failed' AND version = (SELECT max(version) FROM runs)"
    for (step,) in lake.rows_of("runs", failed):
        yield f"the last run failed at the {step} step"
