"""Plays the app's history period by period, so memory follows the number of users and not of events."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from importlib.resources import files
from pathlib import Path

import numpy as np

from pulsepath.demo.clicks import draw_clicks
from pulsepath.demo.exercise import Programme
from pulsepath.demo.feeds import Feeds, write_table
from pulsepath.demo.folder import CONFIG, DemoFolder
from pulsepath.demo.people import Calendar, Logins, People
from pulsepath.errors import ConfigError

EVENTS_PER_SESSION = 5.42  # The mean over the journeys, actions and resent rows included.
SESSIONS_PER_FILE = 150_000
LIMITS = {"users": (1, 5_000_000), "days": (1, 3650), "seed": (0, 2**63)}


def write_app(
    directory: Path,
    users: int = 3000,
    days: int = 365,
    seed: int = 0,
    last_day: date | None = None,
    events: int | None = None,
    daily_files: int = 0,
) -> Path:
    """Write a synthetic app's raw files and its config to `directory`, and return the config's path.

    History ends on `last_day`, by default yesterday in UTC. `events` scales the number of sessions to give about that
    many events. Apart from `raw/users.csv`, files are `raw/<feed>/<day of arrival>.<format>`: one a month, or more if
    the app is busy, and one for each of the last `daily_files` days. Equal arguments give equal bytes.
    """
    for name, value in {"users": users, "days": days, "seed": seed}.items():
        lowest, highest = LIMITS[name]
        if not lowest <= value <= highest:
            raise ConfigError(f"The demo's {name} must be between {lowest} and {highest:,}, not {value}.")
    folder = DemoFolder(directory)
    calendar = Calendar(last_day or datetime.now(UTC).date() - timedelta(1), days)
    people_seed, login_seed, click_seed, exercise_seed = np.random.SeedSequence(seed).spawn(4)
    people = People(users, calendar, np.random.default_rng(people_seed))
    write_table(folder, "raw/users.csv", people.table(), quoting="needed")

    scale = 1.0
    if events is not None:
        sessions = sum(logins.expected_sessions.sum() for logins in _daily_logins(people, login_seed))
        scale = events / EVENTS_PER_SESSION / sessions

    feeds, programme = Feeds(folder, calendar), Programme(people, np.random.default_rng(exercise_seed))
    rng, next_event_id = np.random.default_rng(click_seed), 1
    for day, logins in _periods(_daily_logins(people, login_seed), calendar, scale, daily_files):
        clicks, arrival = draw_clicks(people, logins, scale, next_event_id, rng)
        next_event_id += len(clicks)
        feeds.send("clicks", clicks, arrival)
        for delivery in programme.deliveries_through(day):
            feeds.send(*delivery)
        feeds.export(day)

    with folder.create(CONFIG) as config:
        config.write(files(__package__).joinpath(CONFIG).read_bytes())
    return directory / CONFIG


def _daily_logins(people: People, seed: np.random.SeedSequence) -> Iterator[Logins]:
    rng = np.random.default_rng(seed)
    return (people.logins(day, rng) for day in range(people.calendar.days))


def _periods(
    daily_logins: Iterator[Logins], calendar: Calendar, scale: float, daily_files: int
) -> Iterator[tuple[int, Logins]]:
    """Each file's last day, and the logins since the file before."""
    period, sessions = [], 0.0
    for day, logins in enumerate(daily_logins):
        period.append(logins)
        sessions += scale * logins.expected_sessions.sum()
        if calendar.date(day + 1).day == 1 or day + 1 >= calendar.days - daily_files or sessions > SESSIONS_PER_FILE:
            yield day, Logins.concatenate(period)
            period, sessions = [], 0.0
