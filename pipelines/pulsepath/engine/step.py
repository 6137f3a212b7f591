"""Building one step's tables, and what is kept of that until the night is published."""

import logging
import pkgutil
import time
from datetime import UTC, date, datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Field

from pulsepath.engine.audit import CheckResult
from pulsepath.engine.draft import Draft, Period, Request, today
from pulsepath.engine.shards import grow_shards
from pulsepath.engine.units import build_unit, is_stale, open_run, skip_unit
from pulsepath.errors import CheckError, InputError
from pulsepath.steps import Step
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


def build_tables(draft: Draft, step: Step, request: Request, result: StepResult) -> None:
    """Fills in `result` as it goes, so that a failure can be logged with what came before it."""
    has_input = not step.needs or any(draft.rows(table) for table in step.needs)
    for unit in draft.catalog.units:
        if unit.step == step.name and unit.builder != LOG_BUILDER and not unit.reads_sources and is_stale(draft, unit):
            if has_input or unit.tables[0].refresh == "view":
                _build(draft, unit, result)
            else:
                skip_unit(draft, unit)
    if not has_input:
        result.status = "skipped"
        result.notes.append(f"no {step.needs_in_words} to work from")


def land_and_build_tables(draft: Draft, step: Step, request: Request, result: StepResult) -> None:
    """Landing new files settles the number of shards and, unless one was asked for, the day."""
    unit = next(unit for unit in draft.catalog.units if unit.reads_sources)
    shards = draft.shards
    grow_shards(draft)  # first as far as the config asks, so that new rows are written only once
    _build(draft, unit, result)
    grow_shards(draft)
    if draft.shards > shards:
        result.notes.append(f"users are now split into {draft.shards} shards")
    if request.day is None:
        draft.period = Period.of(request, _latest_day(draft, step, unit, result), draft.base.day)
    build_tables(draft, step, request, result)


def _latest_day(draft: Draft, step: Step, landing: Unit, result: StepResult) -> date:
    with open_run(draft, landing) as run:
        yesterday = run.day = today(draft.config) - timedelta(days=1)
        run.templates = logic_of(step.picks_day_with, []).templates
        day = pkgutil.resolve_name(step.picks_day_with)(run) or draft.base.day
    result.notes += run.edits.notes
    result.warnings += run.edits.warnings
    if day is None:
        raise InputError(f"the sources hold no events, heart rate or activity up to yesterday, {yesterday}")
    return min(day, yesterday)


def _build(draft: Draft, unit: Unit, result: StepResult) -> None:
    started, before = time.perf_counter(), [draft.tables[name] for name in unit.names]
    built = build_unit(draft, unit)
    seconds = time.perf_counter() - started
    _log.debug("  %s: %.2f s, %.2f s of it checks", ", ".join(unit.names), seconds, built.check_seconds)
    if before != [draft.tables[name] for name in unit.names]:
        result.status = "built"
    result.rows += built.rows
    result.check_seconds += built.check_seconds
    result.checks += built.checks
    result.notes += dict.fromkeys(built.notes)
    result.warnings += dict.fromkeys(built.warnings)
    result.warnings += [str(check) for check in built.checks if check.level == "warn" and not check.passed]
    if failed := [check for check in built.checks if check.stops_the_run]:
        more = f" (and {len(failed) - 1} more; see check_results)" if len(failed) > 1 else ""
        raise CheckError(f"check failed: {failed[0]}{more}")
