"""The day that a run is for when none is asked for: the latest that has really arrived."""

from collections.abc import Mapping
from datetime import date, timedelta
from statistics import median

from pulsepath.config.kinds import KINDS
from pulsepath.config.presence import FeedSettings
from pulsepath.engine.run import Run
from pulsepath.lake.manifest import BEGINNING

_LANDED = (*(kind.landed_table for kind in KINDS.values() if kind.feed), "landed_anonymous_events")
_WEEK = 7
_DAYS_TO_COMPARE = 3


def latest_day(run: Run) -> date | None:
    """The latest local day, up to the run's, whose events or exercise are more than a few stray rows."""
    tables = [table for table in _LANDED if run.files(table)]
    if not tables:
        return None
    newest = max(min(file.last_day or BEGINNING, run.day) for table in tables for file in run.files(table))
    settings = run.config.feed
    # The last days nearly always settle it, so the earlier ones are read only if they do not.
    for since in (*(newest - timedelta(days=back) for back in (2, 14, 90)), BEGINNING):
        users = dict(run.db.execute(run.render_file("feed_health/arrivals.sql", since=since, tables=tables)).fetchall())
        enough = max(settings.min_expected_users, settings.low_share * max(users.values(), default=0))
        is_plain = len(users) >= _DAYS_TO_COMPARE and users[max(users)] >= enough
        if is_plain or len(users) > 2 * _WEEK - _DAYS_TO_COMPARE:
            break
    if not users:
        return None
    day = last_arrived(users, settings)
    if day < max(users):
        run.warn(f"only a few users have rows after {day}, up to {max(users)}; they wait for the rest of their days")
    return day


def last_arrived(users: Mapping[date, int], settings: FeedSettings) -> date:
    """`users` has the number of users on each day with any."""
    whole: list[date] = []
    thin_days, arrived = 0, min(users)
    for day in sorted(users):
        if _is_whole(day, whole, users, settings):
            whole.append(day)
            thin_days, arrived = 0, day
            continue
        # A trickle that goes on shows that the days are passing and the feed is down, which a run must see.
        thin_days += 1
        if thin_days > settings.max_silent_days and 2 * thin_days >= (day - whole[-1]).days:
            arrived = day
    return arrived


def _is_whole(day: date, whole: list[date], users: Mapping[date, int], settings: FeedSettings) -> bool:
    usual = median(users[earlier] for earlier in whole[-_WEEK:]) if len(whole) >= _DAYS_TO_COMPARE else 0
    if usual < settings.min_expected_users or users[day] >= settings.low_share * usual:
        return True
    # It may be a quiet weekday, or a small app's swing, unless the days before it are missing too.
    expected, skipped = 0.0, (day - whole[-1]).days
    for ahead in range(1, skipped + 1):
        same_weekday = whole[-1] - timedelta(days=-ahead % _WEEK)
        expected += min(usual, users.get(same_weekday, 0)) if same_weekday >= whole[0] else usual
    return users[day] >= min(settings.stopped_share * expected, expected - 3 * expected**0.5)
