"""Running the steps: all of them in one process, or one at a time as a scheduler's tasks."""

import gc
import logging
import pkgutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date

from pulsepath.config import Config
from pulsepath.engine.draft import Request
from pulsepath.engine.night import Night
from pulsepath.engine.results import StepResult
from pulsepath.errors import ConfigError, PulsepathError
from pulsepath.lake.cleanup import drop_leftovers
from pulsepath.lake.manifest import Manifest, published
from pulsepath.lake.store import Store, open_store
from pulsepath.operations.writing import writer_lock
from pulsepath.outputs.exports import update_after_failure
from pulsepath.outputs.health import lateness
from pulsepath.steps import BUILD_STEPS, BY_NAME, EVALUATE, STEPS, Step, prerequisites
from pulsepath.tables.catalog import Catalog

__all__ = ["Outcome", "Request", "evaluate", "run", "run_step"]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    manifest: Manifest
    changed: bool
    """False if there was nothing new, so that no version was published."""
    steps: list[StepResult]


@contextmanager
def _tuned_interpreter() -> Iterator[None]:
    thresholds, interval = gc.get_threshold(), sys.getswitchinterval()
    # The libraries make millions of objects that live to the end, and scanning them again and again takes seconds.
    gc.set_threshold(200_000)
    # After each statement, a thread waits up to this long for another to let go of the interpreter.
    sys.setswitchinterval(0.0003)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(interval)


@_tuned_interpreter()
def run(
    config: Config, day: date | None = None, *, backfill_from: date | None = None, until: str | None = None
) -> Outcome:
    """Brings the lake up to the end of `day`. With `until`, stops after that step and publishes what it has."""
    names = [step.name for step in STEPS]
    if until not in (None, *names):
        raise ConfigError(f"unknown step '{until}'; the steps are {', '.join(names)}")
    if not config.sources:
        raise ConfigError("the config has no [[sources]]")
    with _sole_writer(config, Request(day, backfill_from)) as night:
        outcome = _build_and_deliver(night, STEPS[: names.index(until) + 1] if until else STEPS)
    if day is None and (late := lateness(config, outcome.manifest)):
        _log.warning("%12swarning: %s", "", late)
    return outcome


@_tuned_interpreter()
def run_step(config: Config, name: str, request: Request, run_key: str) -> StepResult:
    """One step, as a task. Tasks with the same `run_key` make one run, and may run side by side.

    Earlier steps that are missing or out of date are done first, so any task can be cleared and run again.
    """
    step = BY_NAME[name]
    with writer_lock(config, shared=True) as store, _failure_shown(config, store):
        if name not in BUILD_STEPS:
            return _deliver(config, store, step, request)
        night = Night(config, store, request, f"task {run_key}")
        for earlier in prerequisites(name):
            night.build(earlier, reuse=True)
        result = _reported(night.build(name))
        if step.publishes and _publish(night).version != night.draft.base.version:
            result.status = "built"
        return result


@_tuned_interpreter()
def evaluate(config: Config) -> Outcome:
    """Builds and publishes the tables that judge the churn models, from the lake as it is published."""
    with _sole_writer(config, Request(published(open_store(config.lake_location)).day)) as night:
        if behind := night.behind_config(EVALUATE.judges):
            raise ConfigError(f"table {behind} is not built with the present config; do `pulsepath run` first")
        return _build_and_deliver(night, [EVALUATE])


@contextmanager
def _sole_writer(config: Config, request: Request) -> Iterator[Night]:
    with writer_lock(config) as store:
        night = Night(config, store, request, "sole writer")
        drop_leftovers(store, night.draft.folder)
        try:
            yield night
        finally:
            drop_leftovers(store, night.draft.folder)


@contextmanager
def _failure_shown(config: Config, store: Store) -> Iterator[None]:
    try:
        yield
    except Exception:
        with suppress(Exception):  # the first error is the one to report
            update_after_failure(config, store)
        raise


def _build_and_deliver(night: Night, steps: Sequence[Step]) -> Outcome:
    draft, failures = night.draft, []
    with _failure_shown(draft.config, draft.store):
        results = list(map(_reported, night.build_all([step for step in steps if step.name in BUILD_STEPS])))
        manifest = _publish(night)
    for step in STEPS:
        if step.name not in BUILD_STEPS and (step in steps or step.follows_every_publish):
            try:
                results.append(_deliver(draft.config, draft.store, step, night.request, draft.catalog))
            except PulsepathError as error:  # a database that is down must not hold up the list
                failures.append(error)
    for failure in failures[1:]:
        _log.error("pulsepath: %s", failure)
    if failures:
        raise failures[0]
    return Outcome(manifest, manifest.version != draft.base.version, results)


def _reported(result: StepResult) -> StepResult:
    if result.status != "unchanged" or not BY_NAME[result.step].publishes:  # else `_publish` says it all
        _report(result)
    return result


def _publish(night: Night) -> Manifest:
    started, manifest = time.perf_counter(), night.publish()
    outcome = "nothing new" if manifest.version == night.draft.base.version else f"version {manifest.version}"
    _log.info("%-12s%s (%.1f s)", "publish", outcome, time.perf_counter() - started)
    return manifest


def _deliver(config: Config, store: Store, step: Step, request: Request, catalog: Catalog | None = None) -> StepResult:
    started, result = time.perf_counter(), StepResult(step=step.name)
    try:
        pkgutil.resolve_name(step.action)(config, store, step, request, result, catalog)
    except PulsepathError:
        result.status = "failed"
        raise
    finally:
        result.seconds = time.perf_counter() - started
        if result.status != "skipped":
            _report(result)
    return result


def _report(result: StepResult) -> None:
    work = f"{result.rows:,} rows, {len(result.checks)} checks" if result.checks else "done"
    outcome = {"built": work, "unchanged": "nothing new"}.get(result.status, result.status)
    _log.info("%-11s %s (%.1f s)", result.step, outcome, result.seconds)
    for note in result.notes:
        _log.info("%12s%s", "", note)
    for warning in result.warnings:
        _log.warning("%12swarning: %s", "", warning)
