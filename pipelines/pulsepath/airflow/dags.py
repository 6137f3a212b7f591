"""An app's three DAGs. They only wire the steps together."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, Asset, AssetAll, AssetOrTimeSchedule, AssetTriggeredTimetable, CronTriggerTimetable, Param

from pulsepath.airflow import tasks
from pulsepath.airflow.days import MorningAfter
from pulsepath.airflow.runs import READY, READY_AFTER, timezone_in
from pulsepath.steps import STEPS

_UNLESS_FAILED = "none_failed"  # a task that had nothing to do is skipped, and what follows it still runs


class AppDags(NamedTuple):
    nightly: DAG
    evaluate: DAG
    upkeep: DAG
    tables: Asset
    """Updated by each run of the nightly DAG, once its exports and destinations are done."""


def add_dags(
    config: str | PathLike[str],
    name: str = "pulsepath",
    *,
    at: str | None = "03:00",
    on_assets: Sequence[Asset] = (),
    evaluate_cron: str | None = "0 12 * * SUN",
    upkeep_cron: str | None = "0 20 * * SUN",
    default_args: Mapping[str, Any] | None = None,
) -> AppDags:
    """Declares the DAGs `NAME_nightly`, `NAME_evaluate` and `NAME_upkeep` in the DAG file that calls this.

    The night starts at `at`, and whenever all of `on_assets` have been updated. Times are in the config's time zone,
    and None turns a schedule off. `default_args` goes to every task, over the retries and timeout set here.
    """
    path = Path(config).absolute()
    timezone, tables = timezone_in(path), Asset(f"{name}_tables")
    shared: dict[str, Any] = {
        "catchup": False,  # One night takes in everything that earlier ones missed.
        "max_active_runs": 1,
        "tags": {"pulsepath"},
        "default_args": {
            "retries": 3,
            "retry_delay": timedelta(minutes=5),
            "retry_exponential_backoff": 2,
            "execution_timeout": timedelta(hours=3),
            "on_failure_callback": partial(tasks.notify_failure, path),
            **(default_args or {}),
        },
    }

    with DAG(
        f"{name}_nightly",
        description="Brings the lake up to the end of a day, then its exports, destinations and report.",
        schedule=_nightly_schedule(at, timezone, on_assets),
        params={"day": Param(None, type=["null", "string"], format="date", description="Empty: the latest to arrive.")},
        **shared,
    ) as nightly:
        for step in STEPS:
            task = PythonOperator(
                task_id=step.name,
                python_callable=partial(tasks.run_step, path, step.name),
                trigger_rule=_UNLESS_FAILED,
                max_active_tis_per_dag=1,
            )
            task.set_upstream([nightly.get_task(earlier) for earlier in step.after])
        ready = PythonOperator(
            task_id=READY, python_callable=partial(tasks.ready, path), trigger_rule=_UNLESS_FAILED, outlets=[tables]
        )
        ready.set_upstream([nightly.get_task(earlier) for earlier in READY_AFTER])

    def periodic(work: Callable[[Path], None], cron: str | None, description: str) -> DAG:
        schedule = CronTriggerTimetable(cron, timezone=timezone) if cron else None
        with DAG(f"{name}_{work.__name__}", description=description, schedule=schedule, **shared) as dag:
            PythonOperator(task_id=work.__name__, python_callable=partial(work, path))
        return dag

    return AppDags(
        nightly,
        periodic(tasks.evaluate, evaluate_cron, "Judges the churn models."),
        periodic(tasks.upkeep, upkeep_cron, "Merges small files and deletes old versions."),
        tables,
    )


def _nightly_schedule(at: str | None, timezone: str, assets: Sequence[Asset]) -> Any:
    clock: Any = MorningAfter(at, timezone) if at else None
    if not assets:
        return clock
    # Updates that pile up during a run need one more run, not one each.
    if clock is None:
        return AssetTriggeredTimetable(assets=AssetAll(*assets), batch_asset_events=True)
    return AssetOrTimeSchedule(timetable=clock, assets=assets, batch_asset_events=True)
