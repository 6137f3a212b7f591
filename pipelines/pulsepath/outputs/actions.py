"""The steps that follow publishing."""

from pulsepath.config import Config
from pulsepath.engine.draft import Request
from pulsepath.engine.step import StepResult
from pulsepath.lake.manifest import published
from pulsepath.lake.store import Store
from pulsepath.outputs.reports import report_is_current, save_report


def announce(config: Config, store: Store, request: Request, result: StepResult) -> None:
    from pulsepath.alerts import send

    if day := published(store).day:
        result.notes = send(config, store, day, request.backfill_from is None and request.day in (None, day))
        result.status = "built"


def report(config: Config, store: Store, request: Request, result: StepResult) -> None:
    if not report_is_current(store, published(store)):
        save_report(store)
        result.status = "built"
