"""Steps between screens, counted by day while a window may need them so, and by month before that.

A night then reads only the sessions that changed, and adds up a table that grows by the month.
"""

from datetime import date, timedelta

from pulsepath.engine.run import Run

# Late rows are common for this long, and they would make a month's counts be redone.
_SETTLING_DAYS = 14


def build(run: Run) -> None:
    since, daily_from = run.since, _daily_from(run, run.day)
    was_daily_from = _daily_from(run, run.tables["navigation_counts"].through or run.day)
    if was_daily_from != daily_from:
        since = min(since, was_daily_from, daily_from)
    if since < daily_from:
        since = since.replace(day=1)
    run.delete_from("navigation_counts", since)
    run.map_shards(_count_shard, since, daily_from)


def _daily_from(run: Run, day: date) -> date:
    return (day - timedelta(days=max(_SETTLING_DAYS, run.config.navigation.window_days or 0))).replace(day=1)


def _count_shard(run: Run, since: date, daily_from: date) -> None:
    run.write("navigation_counts", run.render_file("navigation_counts/count.sql", since=since, daily_from=daily_from))
