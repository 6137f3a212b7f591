"""What the DAGs' tasks do. The pipeline is imported when a task runs, never when a DAG file is parsed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from airflow.sdk import Context, get_current_context
from airflow.sdk.exceptions import AirflowFailException

from pulsepath.airflow.days import day_of_run
from pulsepath.config import Config, load_config
from pulsepath.errors import CheckError, ConfigError, InputError
from pulsepath.steps import prerequisites

_log = logging.getLogger(__name__)


def run_step(config_path: Path, step: str) -> None:
    context = get_current_context()
    run, day = context["dag_run"], _day(context)
    backfill = run.run_type == "backfill"
    # Airflow starts a backfill's runs together, and each publish would void what the others had staged.
    if backfill and step in prerequisites("publish"):
        _log.info("In a backfill the publish task does this step, for one day at a time.")
        return

    from pulsepath import nightly

    with _configured(config_path) as config:
        request = nightly.Request(day, backfill_from=day if backfill else None)
        nightly.run_step(config, step, request, run_key=f"{run.dag_id} {run.run_id}")
        for asset in context["outlets"]:
            context["outlet_events"][asset].extra = _published(config) | {"backfill": backfill}


def evaluate(config_path: Path) -> None:
    from pulsepath import nightly

    with _configured(config_path) as config:
        nightly.evaluate(config)


def upkeep(config_path: Path) -> None:
    from pulsepath.operations.upkeep import upkeep

    with _configured(config_path) as config:
        _log.info(upkeep(config))


def notify_failure(config_path: Path, context: Context) -> None:
    """Only a failed check is quoted: other errors can name a file, and a file's path can name a person."""
    from pulsepath.alerts import notify

    task, error = context["ti"], context.get("exception")
    cause = getattr(error, "__cause__", None) or error
    lines = [f"Task {task.task_id} of run {task.run_id} failed, and will not be tried again."]
    if isinstance(cause, BaseException):
        lines.append(str(cause) if isinstance(cause, CheckError) else f"{type(cause).__name__}: see the task's log.")
    notify(load_config(config_path), f"{task.dag_id} failed at {task.task_id}", "\n".join(lines))


@contextmanager
def _configured(config_path: Path) -> Iterator[Config]:
    """Faults that would only happen again end the task without a retry."""
    try:
        yield load_config(config_path)
    except (CheckError, ConfigError, InputError) as error:
        raise AirflowFailException(str(error)) from error


def _day(context: Context) -> date | None:
    run = context["dag_run"]
    return day_of_run(run.logical_date, run.run_after, run.run_type == "manual", context["params"].get("day"))


def _published(config: Config) -> dict[str, Any]:
    from pulsepath.lake.manifest import published
    from pulsepath.lake.store import open_store

    manifest = published(open_store(config.lake_location))
    return {"day": str(manifest.day), "version": manifest.version}
