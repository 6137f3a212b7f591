"""The actions of the steps that hold tables."""

import pkgutil
from collections.abc import Callable
from datetime import date, timedelta

from pulsepath.engine.agenda import Agenda, write_unit
from pulsepath.engine.connection import explained
from pulsepath.engine.draft import Draft, Period, Request, today
from pulsepath.engine.results import StepResult
from pulsepath.engine.run import Run
from pulsepath.engine.shards import grow_shards
from pulsepath.engine.units import open_run
from pulsepath.errors import InputError
from pulsepath.steps import BY_NAME, Step
from pulsepath.tables.catalog import Unit
from pulsepath.tables.logic import logic_of


def build_tables(agenda: Agenda, step: Step, request: Request, result: StepResult) -> None:
    """Fills in `result` as it goes, so that a failure can be logged with what came before it."""
    agenda.build(step, result)
    if not agenda.has_input(step):
        result.status = "skipped"
        result.notes.append(f"no {step.needs_in_words} to work from")


def land_and_build_tables(agenda: Agenda, step: Step, request: Request, result: StepResult) -> None:
    """Landing new files settles the number of shards and, unless one was asked for, the day."""
    draft, shards = agenda.draft, agenda.draft.shards
    grow_shards(draft)  # first as far as the config asks, so that new rows are written only once
    landed, built = StepResult(step=step.name), StepResult(step=step.name)
    try:
        check = write_unit(draft, draft.catalog.landing, landed)
        grow_shards(draft)
        with agenda.checking(check):
            if draft.shards > shards:
                built.notes.append(f"users are now split into {draft.shards} shards")
            if request.day is None:
                draft.period = _period_of_the_data(draft, request, built)
            build_tables(agenda, step, request, built)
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
    write_unit(draft, unit, result, builder)()
