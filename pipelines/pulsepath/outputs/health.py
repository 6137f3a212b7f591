"""What needs attention in a lake. `status` and the report give the same list."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from pulsepath.config import Config
from pulsepath.engine.draft import today
from pulsepath.lake.manifest import Manifest
from pulsepath.lake.reader import UNREADABLE
from pulsepath.outputs.announcements import failed_deliveries
from pulsepath.outputs.published import Published
from pulsepath.outputs.records import all_records
from pulsepath.presence.alarms import feed_alarms

_FAILED = "SELECT step, error FROM runs WHERE status = 'failed' AND version = (SELECT max(version) FROM runs)"
_FEEDS_DOWN = "FROM feed_health QUALIFY day = max(day) OVER () AND status IN ('low', 'silent') ORDER BY kind"


@dataclass(frozen=True)
class Problem:
    what: str
    """For the report too, which hides any name in backticks that is not safe to share."""
    cause: str = ""
    """It can name a file or a server."""
    step: str = ""

    @property
    def shareable(self) -> str:
        return f"{self.what} at the {self.step} step" if self.step else self.what

    def __str__(self) -> str:
        return self.what + f": {self.cause}" * bool(self.cause) + f" (at the {self.step} step)" * bool(self.step)


def problems(lake: Published) -> Iterator[Problem]:
    # Before the first good night only the log exists; and a damaged file is reported as such.
    with suppress(*UNREADABLE):
        for run in lake.rows(_FAILED):
            yield Problem("the last run failed", run["error"], run["step"])
    if lake.manifest.day is None:
        yield Problem("no night is published yet")
    elif late := lateness(lake.config, lake.manifest):
        yield Problem(late)
    with suppress(*UNREADABLE):
        if lake.has("feed_outages"):
            yield from map(Problem, feed_alarms(lake.db))
        else:  # a version that the previous release wrote
            yield from (Problem(f"the {feed['kind']} feed is {feed['status']}") for feed in lake.rows(_FEEDS_DOWN))
    yield from map(Problem, failed_deliveries(lake))
    for record in all_records(lake.store):
        if record.problem:
            yield Problem(f"{record.name} could not be updated (attempts: {record.attempts})", record.problem)


def lateness(config: Config, manifest: Manifest) -> str | None:
    """A feed that has stopped leaves the lake's day where it was, so only the calendar shows it."""
    if manifest.day and (lag := (today(config) - manifest.day).days) > config.feed.max_lag_days:
        return f"the published day is {lag} days ago, so the feeds or the runs have stopped"
    return None
