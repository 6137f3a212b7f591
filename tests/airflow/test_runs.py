from datetime import UTC, date, datetime, timedelta

import pytest

from pulsepath.airflow.runs import DagRun, timezone_in
from pulsepath.errors import CheckError, ConfigError
from tests.sandbox import Sandbox

NOW, TODAY = datetime(2025, 3, 10, 9, tzinfo=UTC), date(2025, 3, 10)


@pytest.mark.parametrize("kind", ["scheduled", "manual", "operator_triggered", "asset_triggered"])
@pytest.mark.parametrize(
    ("logical_day", "chosen", "day"),
    [
        (None, None, None),
        (TODAY, None, None),
        (date(2025, 3, 9), None, None),
        (date(2025, 3, 2), None, date(2025, 3, 2)),
        (TODAY, "2025-03-01", date(2025, 3, 1)),
        (None, "2025-03-01", date(2025, 3, 1)),
    ],
)
def test_every_kind_of_run_picks_its_day_in_the_same_way(kind, logical_day, chosen, day):
    assert DagRun("run", kind, NOW, logical_day, chosen).day("UTC") == day


@pytest.mark.parametrize(("zone", "utc_hour"), [("Pacific/Auckland", 14), ("America/Vancouver", 24 + 10)])
def test_a_scheduled_night_takes_what_has_arrived_in_any_time_zone(zone, utc_hour):
    three_next_morning = NOW.replace(hour=0) + timedelta(hours=utc_hour)
    assert DagRun("run", "scheduled", three_next_morning, TODAY).day(zone) is None


def test_a_backfill_keeps_to_its_own_day():
    assert DagRun("run", "backfill", NOW, date(2025, 3, 9), "2025-01-01").day("UTC") == date(2025, 3, 9)


def test_a_day_that_is_no_date_is_refused():
    with pytest.raises(ConfigError, match="not a date"):
        DagRun("run", "manual", NOW, None, "soon").day("UTC")


def test_a_scheduled_night_fails_once_the_feeds_have_stopped(tmp_path):
    lake = Sandbox(tmp_path).build(day=TODAY)
    assert DagRun("run", "manual", NOW).finish(lake.config) == {"day": str(TODAY), "version": 1, "backfill": False}
    with pytest.raises(CheckError, match="freshness"):
        DagRun("run", "scheduled", NOW).finish(lake.config)


def test_the_schedules_time_zone_needs_no_other_settings_variables(tmp_path):
    (tmp_path / "pulsepath.toml").write_text('timezone = "Asia/Tokyo"\nlake = "${ONLY_ON_WORKERS}"')
    assert timezone_in(tmp_path / "pulsepath.toml") == "Asia/Tokyo"
