"""Tests that import Airflow. test_dags.py runs them in a child process."""

from datetime import date, timedelta

import pendulum
import pytest
from airflow import settings
from airflow.sdk import Asset
from airflow.serialization.serialized_objects import DagSerialization
from airflow.timetables.base import TimeRestriction

from pulsepath.airflow.dags import add_dags
from pulsepath.airflow.days import day_of
from pulsepath.steps import STEPS

NOW = pendulum.datetime(2025, 3, 10, 9)


@pytest.fixture
def config(tmp_path):
    (tmp_path / "pulsepath.toml").write_text('timezone = "America/Vancouver"')
    return tmp_path / "pulsepath.toml"


def as_scheduled(dag):
    """The DAG as the scheduler gets it, through the database."""
    return DagSerialization.from_dict(DagSerialization.to_dict(dag))


@pytest.mark.parametrize("airflow_zone", ["UTC", "Asia/Kolkata", "America/New_York"])
def test_a_backfill_has_each_day_once_across_clock_changes(config, monkeypatch, airflow_zone):
    monkeypatch.setattr(settings, "TIMEZONE", pendulum.timezone(airflow_zone))
    dag = as_scheduled(add_dags(config, at="02:30").nightly)
    runs = list(dag.iter_dagrun_infos_between(*(pendulum.datetime(2025, m, 1, tz=airflow_zone) for m in (3, 12))))
    days = [day_of(run.logical_date) for run in runs]
    assert days == [date(2025, 3, 1) + timedelta(n) for n in range(276)]
    starts = [run.run_after.in_timezone("America/Vancouver") for run in runs]
    assert [start.date() for start in starts] == [day + timedelta(1) for day in days]
    assert sum(f"{start:%H:%M}" != "02:30" for start in starts) == 1  # 9 March has no 02:30.


@pytest.mark.parametrize(("utc_hour", "day"), [(9, 8), (10, 9)])
def test_after_downtime_only_the_latest_due_night_runs(config, monkeypatch, utc_hour, day):
    timetable = as_scheduled(add_dags(config).nightly).timetable
    long_ago = timetable.infer_manual_data_interval(run_after=NOW.subtract(days=30))
    now, no_catchup = NOW.set(hour=utc_hour), TimeRestriction(None, None, catchup=False)
    monkeypatch.setattr(pendulum, "now", now.in_timezone)
    for last in (None, long_ago):
        due = timetable.next_dagrun_info(last_automated_data_interval=last, restriction=no_catchup)
        assert due.logical_date == pendulum.datetime(2025, 3, day)
        following = timetable.next_dagrun_info(last_automated_data_interval=due.data_interval, restriction=no_catchup)
        assert due.run_after <= now < following.run_after


def test_tasks_are_the_steps_and_the_asset_waits_for_exports_and_destinations(config):
    dags = add_dags(config)
    wiring = {task.task_id: task.upstream_task_ids for task in dags.nightly.tasks}
    assert wiring == {step.name: set(step.after) for step in STEPS} | {"ready": {"report"}}
    assert {task.task_id: task.outlets for task in dags.nightly.tasks if task.outlets} == {"ready": [dags.tables]}
    assert {"exports", "destinations"} <= dags.nightly.get_task("ready").get_flat_relative_ids(upstream=True)
    assert all(task.retries and task.execution_timeout for dag in dags[:3] for task in dag.tasks)


def test_apps_share_no_names(config):
    first, second = add_dags(config, "run"), add_dags(config, "ride", default_args={"retries": 9})
    assert len({as_scheduled(dag).dag_id for dag in (*first[:3], *second[:3])}) == 6
    assert first.tables != second.tables
    assert second.upkeep.tasks[0].retries == 9


@pytest.mark.parametrize("at", ["03:00", None])
def test_assets_can_start_a_night(config, at):
    timetable = as_scheduled(add_dags(config, at=at, on_assets=[Asset("export")]).nightly).timetable
    assert [asset.name for _, asset in timetable.asset_condition.iter_assets()] == ["export"]
    assert timetable.periodic == bool(at)


def test_a_broken_config_does_not_take_the_dags_away(config):
    config.write_text("lake = ")
    assert as_scheduled(add_dags(config).nightly).timetable.can_be_scheduled
