"""The nightly DAG's timetable.

No built-in timetable has a logical date that is the day itself and a start some hours after that day ends. With those,
either `ds` is a day off or a backfill's `--to-date` is left out.
"""

from datetime import date, datetime, time, timedelta
from typing import Any, Self

import pendulum
from airflow import settings
from airflow.plugins_manager import AirflowPlugin
from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable

_DAY = timedelta(days=1)


class MorningAfter(Timetable):
    """The run for a day has that day's midnight as its logical date, and starts the next day at a local time."""

    def __init__(self, at: str, timezone: str) -> None:
        self._at, self._timezone = time.fromisoformat(at), timezone
        self.description = f"Each day's run starts the next day at {self.summary}"

    @property
    def summary(self) -> str:
        return f"{self._at:%H:%M} {self._timezone}"

    def serialize(self) -> dict[str, Any]:
        return {"at": self._at.isoformat(), "timezone": self._timezone}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(**data)

    def infer_manual_data_interval(self, *, run_after: pendulum.DateTime) -> DataInterval:
        return DataInterval.exact(run_after)

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        earliest_days = []
        if last_automated_data_interval:
            earliest_days.append(day_of(last_automated_data_interval.start) + _DAY)
        if restriction.earliest:
            earliest_days.append(day_of(restriction.earliest))
        if not restriction.catchup or not earliest_days:
            now = pendulum.now(self._timezone)
            yesterday = now.date() - _DAY
            earliest_days.append(yesterday if self._start(yesterday) <= now else yesterday - _DAY)
        day = max(earliest_days)
        if restriction.latest and day > day_of(restriction.latest):
            return None
        return DagRunInfo.interval(_moment(day, time(), settings.TIMEZONE), self._start(day))

    def _start(self, day: date) -> pendulum.DateTime:
        return _moment(day + _DAY, self._at, self._timezone)


class Plugin(AirflowPlugin):
    """Airflow finds this through the package's entry point."""

    name = "pulsepath"
    timetables = [MorningAfter]


def day_of(moment: datetime) -> date:
    """Airflow reads a bare date, as in `--from-date`, in its own default time zone."""
    return date.fromordinal(moment.astimezone(settings.TIMEZONE).toordinal())


def _moment(day: date, clock: time, timezone: Any) -> pendulum.DateTime:
    return pendulum.datetime(day.year, day.month, day.day, clock.hour, clock.minute, tz=timezone).in_timezone("UTC")
