"""The tables that one process is to build. Each starts once those that it reads are written, whatever its step."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial

from pulsepath.engine.connection import working_connection
from pulsepath.engine.draft import Draft
from pulsepath.engine.progress import with_progress
from pulsepath.engine.results import StepResult
from pulsepath.engine.run import Run
from pulsepath.engine.scheduling import Check, Job, Schedule
from pulsepath.engine.units import build_unit, is_stale, skip_unit
from pulsepath.engine.withholding import withhold
from pulsepath.errors import CheckError
from pulsepath.steps import Step
from pulsepath.tables.catalog import Unit

LOG_BUILDER = "pulsepath.engine.log:write_log"
_log = logging.getLogger(__name__)


class Agenda:
    def __init__(self, draft: Draft, steps: Sequence[Step]) -> None:
        self.draft, self._steps = draft, steps
        # Planning and checking use one core, which leaves the others idle.
        cores = draft.config.threads or os.process_cpu_count() or 1
        self._schedule = Schedule(side_by_side=cores > 1 and draft.config.engine == "local")
        self._jobs: dict[str, tuple[Job, StepResult]] = {}

    def has_input(self, step: Step) -> bool:
        return not step.needs or any(self.draft.rows(table) for table in step.needs)

    def build(self, step: Step, result: StepResult) -> None:
        """Later steps' tables start too, and so take up the cores that this one leaves idle."""
        for planned in self._steps:
            self._start(self._units_of(planned), planned)
        self._finish(self._units_of(step), result)

    def build_units(self, units: Sequence[Unit], result: StepResult) -> None:
        self._start(units, Step(result.step))
        self._finish(units, result)

    @contextmanager
    def checking(self, check: Check) -> Iterator[None]:
        """Runs a check beside the block. If it fails, its error takes the place of any from the block."""
        self._schedule.add(job := Job(lambda: check))
        try:
            yield
        finally:
            self._schedule.finish(job)

    def close(self) -> None:
        self._schedule.close()

    def _units_of(self, step: Step) -> list[Unit]:
        units = [unit for unit in self.draft.catalog.units if unit.step == step.name]
        return [unit for unit in units if unit.builder != LOG_BUILDER and not unit.reads_sources]

    def _start(self, units: Sequence[Unit], step: Step) -> None:
        for unit in units:
            if unit.names[0] not in self._jobs:
                part = StepResult(step=step.name)
                after = {self._jobs[name][0] for name in (*unit.waits_for, *step.needs) if name in self._jobs}
                self._schedule.add(job := Job(partial(self._update, unit, step, part), after))
                self._jobs |= dict.fromkeys(unit.names, (job, part))

    def _finish(self, units: Sequence[Unit], result: StepResult) -> None:
        """What ran beside a unit that failed is left out, so that the log does not depend on timing."""
        for name in with_progress([unit.names[0] for unit in units], result.step):
            job, part = self._jobs[name]
            try:
                self._schedule.finish(job)
            finally:
                result.add(part)

    def _update(self, unit: Unit, step: Step, part: StepResult) -> Check:
        draft, check = self.draft, lambda: None
        if draft.period.unfinished and any(table.issued for table in unit.tables):
            part.notes.append(f"{draft.period.last} is not over, so nothing is added to {', '.join(unit.names)}")
        elif unit.reads_sources or is_stale(draft, unit):
            if self.has_input(step) or unit.tables[0].refresh == "view":
                check = write_unit(draft, unit, part)
            else:
                skip_unit(draft, unit)
        draft.tables.update(withhold(draft.config, draft.writer, draft.tables, unit.names))
        return check


@contextmanager
def open_agenda(draft: Draft, steps: Sequence[Step] = ()) -> Iterator[Agenda]:
    """All its work shares one connection's threads and memory limit."""
    with working_connection(draft.config, draft.store), closing(Agenda(draft, steps)) as agenda:
        yield agenda


def write_unit(draft: Draft, unit: Unit, result: StepResult, builder: Callable[[Run], object] | None = None) -> Check:
    """Returns the unit's check, which adds to `result` too."""
    started, before = time.perf_counter(), [draft.tables[name] for name in unit.names]
    built = build_unit(draft, unit, builder)
    writing = time.perf_counter() - started
    if before != [draft.tables[name] for name in unit.names]:
        result.status = "built"
    result.rows += built.rows
    result.notes += dict.fromkeys(built.notes)
    result.warnings += dict.fromkeys(built.warnings)

    def check() -> None:
        started = time.perf_counter()
        checks = built.check()
        checking = time.perf_counter() - started
        _log.debug("  %s: %.2f s, %.2f s of it checks", ", ".join(unit.names), writing + checking, checking)
        result.check_seconds += checking
        result.checks += checks
        result.warnings += [str(check) for check in checks if check.level == "warn" and not check.passed]
        if failed := [check for check in checks if check.stops_the_run]:
            more = f" (and {len(failed) - 1} more; see check_results)" if len(failed) > 1 else ""
            raise CheckError(f"check failed: {failed[0]}{more}")

    return check
