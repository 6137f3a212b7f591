"""Building one step's tables, and what is kept of that until the night is published."""

import logging
import pkgutil
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Field

from pulsepath.engine.audit import CheckResult
from pulsepath.engine.connection import explained, working_connection
from pulsepath.engine.draft import Draft, Period, Request, today
from pulsepath.engine.progress import with_progress
from pulsepath.engine.run import Run
from pulsepath.engine.scheduling import Check, checked_meanwhile, in_order
from pulsepath.engine.shards import grow_shards
from pulsepath.engine.units import build_unit, is_stale, open_run, skip_unit
from pulsepath.engine.withholding import withhold
from pulsepath.errors import CheckError, InputError
from pulsepath.steps import BY_NAME, Step
from pulsepath.tables.catalog import Unit
from pulsepath.tables.logic import logic_of

LOG_BUILDER = "pulsepath.engine.log:write_log"
_log = logging.getLogger(__name__)


class StepResult(BaseModel):
    step: str
    status: Literal["built", "unchanged", "skipped", "failed"] = "unchanged"
    started_at: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(tzinfo=None))
    seconds: float = 0
    check_seconds: float = 0
    rows: int = 0
    notes: list[str] = []
    warnings: list[str] = []
    checks: list[CheckResult] = []
    error: str | None = None

    def add(self, part: StepResult) -> None:
        self.status = "built" if part.status == "built" else self.status
        self.rows += part.rows
        self.check_seconds += part.check_seconds
        self.checks += part.checks
        self.notes += part.notes
        self.warnings += part.warnings


def build_tables(draft: Draft, step: Step, request: Request, result: StepResult) -> None:
    """Fills in `result` as it goes, so that a failure can be logged with what came before it."""
    has_input = not step.needs or any(draft.rows(table) for table in step.needs)
    units = [unit for unit in draft.catalog.units if unit.step == step.name and unit.builder != LOG_BUILDER]
    bring_up_to_date(draft, [unit for unit in units if not unit.reads_sources], result, has_input=has_input)
    if not has_input:
        result.status = "skipped"
        result.notes.append(f"no {step.needs_in_words} to work from")


def bring_up_to_date(draft: Draft, units: Sequence[Unit], result: StepResult, *, has_input: bool = True) -> None:
    parts = {unit.names[0]: StepResult(step=result.step) for unit in units}

    def update(unit: Unit) -> Check:
        part, check = parts[unit.names[0]], lambda: None
        if draft.period.unfinished and any(table.issued for table in unit.tables):
            part.notes.append(f"{draft.period.last} is not over, so nothing is added to {', '.join(unit.names)}")
        elif unit.reads_sources or is_stale(draft, unit):
            if has_input or unit.tables[0].refresh == "view":
                check = _write(draft, unit, part)
            else:
                skip_unit(draft, unit)
        draft.tables |= withhold(draft.config, draft.writer, draft.tables, unit.names)
        return check

    # What ran beside a unit that failed is left out, so that the log does not depend on timing.
    with working_connection(draft.config, draft.store), closing(in_order(draft, units, update)) as finished:
        for name in with_progress(list(parts), result.step):
            try:
                next(finished)
            finally:
                result.add(parts[name])


def land_and_build_tables(draft: Draft, step: Step, request: Request, result: StepResult) -> None:
    """Landing new files settles the number of shards and, unless one was asked for, the day."""
    shards = draft.shards
    grow_shards(draft)  # first as far as the config asks, so that new rows are written only once
    landed, built = StepResult(step=step.name), StepResult(step=step.name)
    try:
        check = _write(draft, draft.catalog.landing, landed)
        grow_shards(draft)
        with checked_meanwhile(draft, check):
            if draft.shards > shards:
                built.notes.append(f"users are now split into {draft.shards} shards")
            if request.day is None:
                draft.period = _period_of_the_data(draft, request, built)
            build_tables(draft, step, request, built)
    finally:
        result.add(landed)
        result.add(built)


def _period_of_the_data(draft: Draft, request: Request, result: StepResult) -> Period:
    now, day = today(draft.config), latest_arrived_day(draft, result) or draft.base.day
    if day is None:
        raise InputError(f"the sources hold no events or exercise up to yesterday, {now - timedelta(days=1)}")
    return Period.of(request, day, draft.base.day, now)


def latest_arrived_day(draft: Draft, result: StepResult) -> date | None:
    """At most yesterday."""
    finder = BY_NAME[draft.catalog.landing.step].picks_day_with
    with explained("find the latest day"), open_run(draft, draft.catalog.landing) as run:
        yesterday = run.day = today(draft.config) - timedelta(days=1)
        run.templates = logic_of(finder, []).templates
        day = pkgutil.resolve_name(finder)(run)
    result.notes += run.edits.notes
    result.warnings += run.edits.warnings
    return min(day, yesterday) if day else None


def build_checked(draft: Draft, unit: Unit, result: StepResult, builder: Callable[[Run], object] | None = None) -> None:
    _write(draft, unit, result, builder)()


def _write(draft: Draft, unit: Unit, result: StepResult, builder: Callable[[Run], object] | None = None) -> Check:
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
