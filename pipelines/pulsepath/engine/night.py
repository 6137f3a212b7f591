"""One run, from the published version to the next: write, audit, publish."""

import logging
import pkgutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from pulsepath.config import Config
from pulsepath.engine.agenda import Agenda, open_agenda
from pulsepath.engine.connection import explained
from pulsepath.engine.draft import Draft, Period, Request, today
from pulsepath.engine.log import LOG_TABLES, log_run
from pulsepath.engine.results import StepResult
from pulsepath.engine.staging import Staged, digest, load_staged, run_folder, save_staged
from pulsepath.engine.states import declare_tables
from pulsepath.engine.upgrade import carry_over_records
from pulsepath.engine.withholding import withhold
from pulsepath.errors import LakeBusyError, PulsepathError
from pulsepath.lake.cleanup import drop_old_versions
from pulsepath.lake.damage import refuse_damage
from pulsepath.lake.erasure import JOURNAL
from pulsepath.lake.leftovers import claim
from pulsepath.lake.manifest import Manifest, commit, latest
from pulsepath.lake.reader import point_readers_at
from pulsepath.lake.store import Store
from pulsepath.steps import BY_NAME, Step, prerequisites
from pulsepath.tables.catalog import load_catalog

Action = Callable[[Agenda, Step, Request, StepResult], None]
_log = logging.getLogger(__name__)


class Night:
    def __init__(self, config: Config, store: Store, request: Request, run_key: str) -> None:
        request.check(config)
        if store.read(JOURNAL) is not None:
            raise LakeBusyError(f"an erasure in {store.location} is not finished; run again")
        base = latest(store)
        period = Period.of(request, today(config) - timedelta(days=1), base.day, today(config))
        self.request = request
        self.draft = Draft(config, load_catalog(config), store, base, run_folder(base, run_key), period)
        self.results: list[StepResult] = []
        self._staged_ids: dict[str, str] = {}
        self._is_prepared = False

    def prepare(self) -> Draft:
        """What a run does once, before it builds: refuses damage, and brings every table into its declared shape."""
        draft = self.draft
        claim(draft.store, draft.folder)
        if not self._is_prepared:
            refuse_damage(draft.store, draft.base)
            declare_tables(draft)
            with explained("upgrade the lake"):
                carry_over_records(draft)
            draft.previous, self._is_prepared = dict(draft.tables), True
        return draft

    def build_all(self, steps: Sequence[Step], action: Action | None = None) -> Iterator[StepResult]:
        """Builds steps that no other process shares. An `action` takes the place of their own."""
        with open_agenda(self.draft, steps) as agenda:
            for step in steps:
                yield self._build(agenda, step, action)

    def build(self, step: str, *, reuse: bool = False) -> StepResult:
        """Builds and stages one step. With `reuse`, a result that another process staged on the same inputs will do."""
        draft = self.draft
        earlier = [self._staged_ids[name] for name in prerequisites(step) if name in self._staged_ids]
        shapes = [unit.fingerprint for unit in draft.catalog.units]
        inputs = digest(draft.config.model_dump_json(), shapes, self.request, earlier)
        with draft.store.lock(f"step-{step}", wait=True):
            if reuse and (staged := load_staged(draft, step, inputs)):
                staged.apply_to(draft)
                self._is_prepared = True
                self.results.append(staged.result)
            else:
                save_staged(draft, staged := self._staged(BY_NAME[step], inputs))
        self._staged_ids[step] = staged.id
        return staged.result

    def behind_config(self, step: str) -> str | None:
        """A table, of this step or one before it, that was last built with other SQL or settings."""
        steps, tables = (*prerequisites(step), step), self.draft.tables
        units = (unit for unit in self.draft.catalog.units if unit.step in steps)
        stamps = {name: state.fingerprint for name, state in tables.items()}
        return next((unit.names[0] for unit in units if stamps.get(unit.names[0]) != unit.fingerprint), None)

    def publish(self, kind: str = "run", **changes: object) -> Manifest:
        """Publishes every table at once, unless the run changed nothing."""
        draft = self.draft
        with draft.store.lock("publish", wait=True):
            manifest = self._latest()
            draft.tables |= withhold(draft.config, draft.writer, draft.tables, draft.tables)
            if changes or any(
                draft.tables.get(name) != manifest.tables.get(name) for name in self._data_tables(manifest)
            ):
                self._log(draft, manifest, self.results)
                built = {"day": draft.period.through, "shards": draft.shards, "tables": draft.tables}
                manifest = commit(draft.store, manifest, kind=kind, **built, **changes)
            # Also with nothing new, since the last run may have been killed just after its commit.
            point_readers_at(draft.store, manifest)
            drop_old_versions(draft.store, draft.config.retention.versions, draft.config.retention.hours)
        return manifest

    def _staged(self, step: Step, inputs: str) -> Staged:
        draft = self.draft
        tables, previous = dict(draft.tables), dict(draft.previous)
        [result] = self.build_all([step])
        return Staged(
            inputs=inputs,
            result=result,
            period=draft.period,
            shards=draft.shards,
            tables={name: state for name, state in draft.tables.items() if state is not tables.get(name)},
            previous={name: state for name, state in draft.previous.items() if state is not previous.get(name)},
        )

    def _build(self, agenda: Agenda, step: Step, action: Action | None) -> StepResult:
        started, result = time.perf_counter(), StepResult(step=step.name)
        try:
            self.prepare()
            (action or pkgutil.resolve_name(step.action))(agenda, step, self.request, result)
        except Exception as error:
            agenda.close()
            result.status, result.seconds = "failed", time.perf_counter() - started
            result.error = str(error) if isinstance(error, PulsepathError | OSError) else type(error).__name__
            for line in (*result.notes, *result.warnings):
                _log.warning("%s: %s", step.name, line)
            # The cause, such as a full disk, may well stop the log too; the first error is the one to report.
            with suppress(Exception):
                self._publish_failure(result)
            raise
        result.seconds = time.perf_counter() - started
        self.results.append(result)
        return result

    def _publish_failure(self, failed: StepResult) -> None:
        """Adds the run to the log. Every other table stays as it was last published."""
        if not self._is_prepared:  # nothing is written to a damaged lake
            return
        with self.draft.store.lock("publish", wait=True):
            manifest = self._latest()
            draft = replace(self.draft)
            draft.tables, draft.previous = dict(self.draft.tables), self.draft.previous
            self._log(draft, manifest, [*self.results, failed])
            tables = manifest.tables | {name: draft.tables[name] for name in LOG_TABLES}
            point_readers_at(draft.store, commit(draft.store, manifest, kind="failure", tables=tables))

    def _latest(self) -> Manifest:
        manifest = latest(self.draft.store)
        if manifest.data_version != self.draft.base.data_version:
            raise LakeBusyError(f"another run published to {self.draft.store.location} first; run again")
        return manifest if manifest.version else self.draft.base

    def _data_tables(self, manifest: Manifest) -> set[str]:
        return {*manifest.tables, *self.draft.tables} - set(LOG_TABLES)

    def _log(self, draft: Draft, manifest: Manifest, results: list[StepResult]) -> None:
        if manifest.version != draft.base.version:  # a failed task has added to the log meanwhile
            draft.tables |= {name: manifest.tables[name] for name in LOG_TABLES}
        log_run(draft, manifest.version + 1, results)
