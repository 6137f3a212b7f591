"""The day that a run is for when none is asked for."""

from datetime import date, timedelta

from pulsepath.engine.run import Run
from pulsepath.lake.manifest import BEGINNING

_TIMELINES = ("landed_events", "landed_anonymous_events", "landed_heart_rate", "landed_activity")


def latest_day(run: Run) -> date | None:
    """The latest local day, up to the run's, with an event, a heart rate or an activity summary."""
    tables = [table for table in _TIMELINES if run.files(table)]
    if not tables:
        return None
    newest = max(min(file.last_day or BEGINNING, run.day) for table in tables for file in run.files(table))
    query = "{% import 'macros/ingest.sql' as ingest with context %}{{ ingest.latest_day(tables) }}"
    # The last days nearly always settle it. If they hold only excluded users, or nothing yet, all days are searched.
    for since in (newest - timedelta(days=1), BEGINNING):
        [(day,)] = run.db.execute(run.render(query, since=since, tables=tables)).fetchall()
        if day:
            return day
    return None
