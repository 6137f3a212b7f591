"""What the DAGs' tasks do. The pipeline is imported when a task runs, never when a DAG file is parsed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from airflow.sdk import Context, get_current_context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from pulsepath.airflow.days import day_of
from pulsepath.airflow.runs import DagRun
from pulsepath.config import Config, load_config
from pulsepath.errors import CheckError, ConfigError, InputError

_log = logging.getLogger(__name__)


def run_step(config_path: Path, step: str) -> None:
    with _configured(config_path) as config:
        worked = _run(get_current_context()).do(config, step)
    if not worked:
        raise AirflowSkipException("There was nothing to do.")


def ready(config_path: Path) -> None:
    context = get_current_context()
    with _configured(config_path) as config:
        night = _run(context).finish(config)
    for asset in context["outlets"]:
        context["outlet_events"][asset].extra = night


def evaluate(config_path: Path) -> None:
    from pulsepath import nightly

    with _configured(config_path) as config:
        changed = nightly.evaluate(config).changed
    if not changed:
        raise AirflowSkipException("There was nothing new to judge.")


def upkeep(config_path: Path) -> None:
    from pulsepath.operations.upkeep import upkeep

    with _configured(config_path) as config:
        _log.info(upkeep(config))


def notify_failure(config_path: Path, context: Context) -> None:
    """Only a failed check is quoted: other errors can name a file, and a file's path can name a person."""
    from pulsepath.outputs.channels import notify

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


def _run(context: Context) -> DagRun:
    run = context["dag_run"]
    return DagRun(
        key=f"{run.dag_id} {run.run_id}",
        kind=run.run_type,
        started=run.run_after,
        logical_day=day_of(run.logical_date) if run.logical_date else None,
        chosen_day=context["params"].get("day"),
    )
