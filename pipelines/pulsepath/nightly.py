"""Running the steps: all of them in one process, or one at a time as a scheduler's tasks."""

import gc
import logging
import pkgutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

from pulsepath.config import Config
from pulsepath.engine.draft import Request
from pulsepath.engine.night import Night
from pulsepath.engine.step import StepResult
from pulsepath.errors import ConfigError
from pulsepath.lake.cleanup import drop_leftovers
from pulsepath.lake.manifest import Manifest, published
from pulsepath.lake.store import Store, open_store
from pulsepath.steps import BUILD_STEPS, BY_NAME, STEPS, prerequisites

__all__ = ["Outcome", "Request", "evaluate", "run", "run_step"]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    manifest: Manifest
    changed: bool
    """False if there was nothing new, so that no version was published."""
    steps: list[StepResult]


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """The libraries make millions of objects that live to the end, and scanning them again and again takes seconds."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@_collecting_seldom()
def run(
    config: Config, day: date | None = None, *, backfill_from: date | None = None, until: str | None = None
) -> Outcome:
    """Brings the lake up to the end of `day`. With `until`, stops after that step and publishes what it has."""
    names = [step.name for step in STEPS]
    if until not in (None, *names):
        raise ConfigError(f"unknown step '{until}'; the steps are {', '.join(names)}")
    if not config.sources:
        raise ConfigError("the config has no [[sources]]")
    names = names[: names.index(until) + 1] if until else names
    request = Request(day, backfill_from)
    with _sole_writer(config, request) as night:
        results = [_reported(night.build(name)) for name in names if name in BUILD_STEPS]
        manifest = _publish(night)
        changed = manifest.version != night.draft.base.version
        for name in names:
            if name not in BUILD_STEPS:
                results.append(_reported(_after_publishing(config, night.draft.store, name, request)))
    return Outcome(manifest, changed, results)


@_collecting_seldom()
def run_step(config: Config, step: str, request: Request, run_key: str) -> StepResult:
    """One step, as a task. Tasks with the same `run_key` make one run, and may run side by side.

    Earlier steps that are missing or out of date are done first, so any task can be cleared and run again.
    """
    store = open_store(config.lake_location)
    with store.lock("writer", shared=True):
        if step not in BUILD_STEPS:
            return _reported(_after_publishing(config, store, step, request))
        night = Night(config, store, request, f"task {run_key}")
        for earlier in prerequisites(step):
            night.build(earlier, reuse=True)
        result = _reported(night.build(step))
        if BY_NAME[step].publishes:
            _publish(night)
        return result


@_collecting_seldom()
def evaluate(config: Config) -> Outcome:
    """Builds and publishes the tables that judge the churn models, from the lake as it is published."""
    store = open_store(config.lake_location)
    with _sole_writer(config, Request(published(store).day)) as night:
        if behind := night.behind_config("churn"):
            raise ConfigError(f"table {behind} is not built with the present config; do `pulsepath run` first")
        result = _reported(night.build("evaluate"))
        manifest = night.publish()
    return Outcome(manifest, manifest.version != night.draft.base.version, [result])


@contextmanager
def _sole_writer(config: Config, request: Request) -> Iterator[Night]:
    store = open_store(config.lake_location)
    with store.lock("writer"):
        night = Night(config, store, request, "sole writer")
        drop_leftovers(store, night.draft.folder)
        try:
            yield night
        finally:
            drop_leftovers(store, night.draft.folder)


def _publish(night: Night) -> Manifest:
    from pulsepath.goals.export import export_goals

    started, manifest = time.perf_counter(), night.publish()
    notes = export_goals(night.draft.store, night.draft.period.through)
    outcome = "nothing new" if manifest.version == night.draft.base.version else f"version {manifest.version}"
    _log.info("%-12s%s (%.1f s)", "publish", outcome, time.perf_counter() - started)
    for note in notes:
        _log.info("%12s%s", "", note)
    return manifest


def _after_publishing(config: Config, store: Store, step: str, request: Request) -> StepResult:
    started, result = time.perf_counter(), StepResult(step=step)
    pkgutil.resolve_name(BY_NAME[step].action)(config, store, request, result)
    result.seconds = time.perf_counter() - started
    return result


def _reported(result: StepResult) -> StepResult:
    if result.step == "publish" and result.status == "unchanged":  # it built no tables, and `_publish` says the rest
        return result
    work = f"{result.rows:,} rows, {len(result.checks)} checks" if result.checks else "done"
    outcome = {"built": work, "unchanged": "nothing new"}.get(result.status, result.status)
    _log.info("%-12s%s (%.1f s)", result.step, outcome, result.seconds)
    for note in result.notes:
        _log.info("%12s%s", "", note)
    for warning in result.warnings:
        _log.warning("%12swarning: %s", "", warning)
    return result
