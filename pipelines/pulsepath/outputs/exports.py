"""The one list of outputs. Each brings itself up to the published version, and is safe to repeat."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from pulsepath.config import Config
from pulsepath.config.environment import conceal
from pulsepath.engine.draft import Request
from pulsepath.engine.results import StepResult
from pulsepath.errors import ConfigError, PulsepathError
from pulsepath.lake.manifest import Manifest, latest
from pulsepath.lake.reader import UNREADABLE
from pulsepath.lake.store import Store
from pulsepath.outputs import announcements, files, goals, lists, reports, suites
from pulsepath.outputs.files import damaged_exports
from pulsepath.outputs.published import Published, reading
from pulsepath.outputs.records import Record, drop_records
from pulsepath.steps import BY_NAME, Step
from pulsepath.tables.catalog import Catalog

__all__ = ["damaged_exports", "progress", "rewrite_exports", "update_after_failure", "update_step"]

Progress = Literal["current", "behind", "failed"]


@dataclass(frozen=True)
class Output:
    name: str
    step: str
    update: Callable[[Published, Record], list[str]]
    """Returns notes on what it did: none if there was nothing to do."""
    is_file: bool = True
    tells_people: bool = False
    """Only a night does this, and not a backfill or a correction."""


def outputs(config: Config) -> list[Output]:
    databases = [f"destinations[{number}]" for number in range(1, len(config.destinations) + 1)]
    return [
        Output("clearing after erasures", "exports", files.clear_after_erasure),
        Output("the goals file", "exports", goals.export_goals),
        Output("the contact lists", "exports", lists.CONTACTS.export),
        Output("the withdrawals", "exports", lists.export_withdrawals),
        Output("the goal reviews", "exports", lists.REVIEWS.export),
        Output("the goal network", "exports", goals.export_network),
        Output(reports.PAGES_RECORD, "exports", reports.export_peoples_pages),
        Output(reports.WORKLIST_RECORD, "exports", reports.refresh_worklist),
        *(Output(name, "destinations", partial(_load, at), is_file=False) for at, name in enumerate(databases)),
        Output("announcements", "alerts", announcements.announce, is_file=False, tells_people=True),
        Output("the suites", "report", suites.export_suites),
        Output(reports.WORKLIST_RECORD, "report", reports.export_worklist),
        Output(reports.REPORT_RECORD, "report", reports.export_report),
    ]


def update_step(
    config: Config, store: Store, step: Step, request: Request, result: StepResult, catalog: Catalog | None
) -> None:
    """The action of every step after the publish."""
    is_backfill = request.backfill_from is not None
    chosen = [one for one in outputs(config) if one.step == step.name and not (one.tells_people and is_backfill)]
    outcome = _update(config, store, chosen, catalog=catalog)
    result.notes = outcome.notes
    result.status = "built" if outcome.notes else "unchanged" if chosen else "skipped"
    outcome.raise_failures()


def rewrite_exports(config: Config, store: Store, manifest: Manifest) -> list[str]:
    """For a version that no night published: a rollback, an erasure, a repair. Tells no one. Returns notes.

    A failure is raised once every output has been tried, unless the lake's own damage caused it.
    """
    outcome = _update(config, store, _standing(config, store), manifest)
    damaged = [name for name, error in outcome.failures.items() if isinstance(error, UNREADABLE)]
    notes = [f"warning: {name} could not be updated: {_cause(outcome.failures.pop(name))}" for name in damaged]
    outcome.raise_failures()
    return outcome.notes + notes


def update_after_failure(config: Config, store: Store) -> None:
    """So that the pages say that the run failed, and the files of a night that was killed are not held up by it."""
    _update(config, store, [output for output in _standing(config, store) if output.is_file])


def progress(lake: Published) -> dict[str, Progress]:
    """Of the outputs that follow every publish, once there is anything for them to show."""
    states: dict[str, Progress] = {}
    for output in outputs(lake.config):
        record = Record.load(lake.store, output.name)
        is_tracked = record.contents or record.problem or not output.is_file  # the previous release kept no records
        if lake.manifest.day and BY_NAME[output.step].follows_every_publish and is_tracked:
            is_current = record.contents == lake.contents
            states[output.name] = "failed" if record.problem else "current" if is_current else "behind"
    return states


@dataclass
class _Outcome:
    notes: list[str] = field(default_factory=list)
    failures: dict[str, Exception] = field(default_factory=dict)

    def raise_failures(self) -> None:
        if errors := list(self.failures.values()):
            causes = (
                str(error) if isinstance(error, PulsepathError) else f"could not update {name}: {_cause(error)}"
                for name, error in self.failures.items()
            )
            kind = ConfigError if all(isinstance(error, ConfigError) for error in errors) else PulsepathError
            raise kind(f"{'; '.join(causes)}. The tables are published, and the next run tries again") from errors[0]


def _standing(config: Config, store: Store) -> list[Output]:
    """What every publish is followed by, and whatever else is already there."""
    has_report = reports.REPORT in store.names(files.FOLDER) or Record.load(store, reports.REPORT_RECORD).written
    return [
        output
        for output in outputs(config)
        if BY_NAME[output.step].follows_every_publish or (output.is_file and has_report)
    ]


def _update(
    config: Config,
    store: Store,
    chosen: Iterable[Output],
    manifest: Manifest | None = None,
    catalog: Catalog | None = None,
) -> _Outcome:
    outcome = _Outcome()
    # The version is read under the lock, so that a slow task cannot write an older one over a newer.
    with store.lock("outputs", wait=True), reading(config, store, manifest or latest(store), catalog) as lake:
        drop_records(store, kept=[output.name for output in outputs(config)])
        for output in chosen if lake.manifest.version else ():
            record = Record.load(store, output.name)
            try:
                outcome.notes += output.update(lake, record)
                record.contents, record.problem, record.attempts = lake.contents, "", 0
            except Exception as error:  # no output may keep another from being done
                outcome.failures[output.name] = error
                if not isinstance(error, announcements.NotAnnouncedError):
                    record.problem = _cause(error).removeprefix(f"{output.name}: ")
                    record.attempts += 1
            record.save(store)
    return outcome


def _cause(error: Exception) -> str:
    """Other errors' text can quote a row."""
    if isinstance(error, PulsepathError | OSError):
        return str(error)
    advice = "; `pulsepath verify` finds damaged files" * isinstance(error, UNREADABLE)
    return f"{type(error).__name__}{advice}"


def _load(position: int, lake: Published, record: Record) -> list[str]:
    if lake.manifest.day is None:
        return []
    from pulsepath.outputs.destinations.load import load

    destination = lake.config.destinations[position]
    try:
        return load(lake, destination, record.name)
    except PulsepathError as error:
        raise type(error)(conceal(str(error), destination.url)) from None
