"""Taking out what a wrong source file brought."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

from pulsepath.config import Config
from pulsepath.engine.draft import Draft
from pulsepath.engine.results import StepResult
from pulsepath.engine.run import Run
from pulsepath.engine.states import due_for_rebuild
from pulsepath.engine.step import build_checked, latest_arrived_day
from pulsepath.engine.units import open_run
from pulsepath.errors import PulsepathError
from pulsepath.ingest.landing import entries_named
from pulsepath.operations.writing import correcting, sole_writer
from pulsepath.outputs.exports import rewrite_exports
from pulsepath.sqltext import literal

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Taken:
    file_id: int
    file: str
    digest: str
    rows: int


def forget(config: Config, files: Sequence[str]) -> str:
    """Of a file that was overwritten, only the latest version goes: the earlier ones may be other days' good rows."""
    with (
        sole_writer(config, "forget") as (current, writer),
        correcting(config, writer.store, current, "forget") as correction,
    ):
        draft = correction.night.prepare()
        wrong, n_staying = _choose(draft, files)
        for entry in wrong:
            _log.info("forgetting %s: %s row(s)", entry.file, f"{entry.rows:,}")

        day_before = latest_arrived_day(draft, StepResult(step="forget"))
        result = StepResult(step="forget")
        build_checked(draft, draft.catalog.landing, result, partial(_remove, file_ids=[e.file_id for e in wrong]))
        day = latest_arrived_day(draft, result)
        if day and day_before and day < min(day_before, draft.period.through):
            _move_back(draft, day)
        manifest = correction.publish(
            forgotten=sorted({*draft.base.forgotten, *(entry.digest for entry in wrong)}),
            last_file_id=max(draft.base.last_file_id, *(entry.file_id for entry in wrong)),
        )
        rewrite_exports(config, draft.store, manifest)

    said = (
        f"Published version {manifest.version}, for {manifest.day}, without the {sum(e.rows for e in wrong):,} row(s) "
    )
    said += f"of {len(wrong)} file(s); a row that another file brought too stays. That content will not be read again. "
    if n_staying:
        said += f"The rows of {n_staying} earlier version(s) stay; repeat the command to forget the next. "
    return said + "Issued goals and alerts stay. `pulsepath rollback` undoes this."


def _choose(draft: Draft, files: Sequence[str]) -> tuple[list[_Taken], int]:
    with open_run(draft, draft.catalog.landing) as run:
        versions = entries_named(run, list(files))
        if unknown := [name for name in files if not versions[name]]:
            raise PulsepathError(
                f"no file called {unknown[0]} was taken in; `source_files` lists them. Nothing changed"
            )
        rows = run.db.execute(
            """
            SELECT file_id, file, digest, rows_read FROM source_files
            WHERE digest IN (SELECT digest FROM source_files WHERE list_contains(?, file_id))
            ORDER BY file_id""",
            [[versions[name][-1] for name in files]],
        ).fetchall()
    wrong = [_Taken(*row) for row in rows]
    return wrong, len({file_id for ids in versions.values() for file_id in ids} - {entry.file_id for entry in wrong})


def _remove(run: Run, file_ids: list[int]) -> None:
    for name, state in run.tables.items():
        if "file_id" in state.types:
            run.delete(name, f"file_id IN {literal(file_ids)}")


def _move_back(draft: Draft, day: date) -> None:
    draft.period = draft.period.model_copy(update=dict.fromkeys(("through", "first", "last"), day))
    for name, state in draft.tables.items():
        if state.is_derived:
            draft.tables[name] = due_for_rebuild(state).model_copy(update={"days": [d for d in state.days if d <= day]})
