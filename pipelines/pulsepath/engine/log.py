"""The log of runs and of their checks, kept as tables."""

from collections.abc import Sequence
from functools import partial

from pulsepath.engine.draft import Draft
from pulsepath.engine.results import StepResult
from pulsepath.engine.run import Run
from pulsepath.engine.units import build_unit
from pulsepath.errors import CheckError

LOG_TABLES = ("runs", "check_results")


def log_run(draft: Draft, version: int, results: Sequence[StepResult]) -> None:
    built = build_unit(draft, draft.catalog.unit_of("runs"), partial(write_log, version=version, results=results))
    if failed := [check for check in built.check() if check.stops_the_run]:
        raise CheckError(f"check failed: {failed[0]}")


def write_log(run: Run, version: int, results: Sequence[StepResult]) -> None:
    import pyarrow as pa

    night = {"version": version, "day": run.days[-1]}
    outcome = {"backfill": run.backfill, "published": all(result.status != "failed" for result in results)}
    run.write("runs", pa.Table.from_pylist([night | outcome | r.model_dump(exclude={"checks"}) for r in results]))
    checks = [
        night
        | {"step": result.step, "table_name": check.table, "column_name": check.column or None, "passed": check.passed}
        | check.model_dump(include={"rule", "level", "failing_rows"})
        for result in results
        for check in result.checks
    ]
    if checks:
        run.write("check_results", pa.Table.from_pylist(checks))
