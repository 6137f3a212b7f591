"""Plays the app's history period by period, so memory follows the number of users and not of events."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from pulsepath.demo.clicks import draw_clicks
from pulsepath.demo.exercise import Programme
from pulsepath.demo.feeds import Feeds, write_table
from pulsepath.demo.folder import CONFIG, DemoFolder
from pulsepath.demo.people import Calendar, People
from pulsepath.demo.story import Day, Story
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
    people_seed, login_seed, click_seed, exercise_seed, story_seed = np.random.SeedSequence(seed).spawn(5)
    people = People(users, calendar, np.random.default_rng(people_seed))
    story = Story(people, np.random.default_rng(story_seed))
    write_table(folder, "raw/users.csv", people.table(**story.user_columns()), quoting="needed")
    scale = 1.0 if events is None else _scale_for(events, story.play(login_seed))

    feeds, programme = Feeds(folder, calendar), Programme(people, np.random.default_rng(exercise_seed))
    rng, next_event_id = np.random.default_rng(click_seed), 1
    for period in _periods(story.play(login_seed), calendar, scale, daily_files):
        clicks, arrival = draw_clicks(story, period, scale, next_event_id, rng)
        next_event_id += len(clicks)
        feeds.send("clicks", clicks, arrival)
        for day in period:
            feeds.send("calls", day.contacts, np.full(len(day.contacts), day.number))
        for delivery in programme.deliveries_through(period[-1].number):
            feeds.send(*delivery)
        feeds.export(period[-1].number)

    dates = {name: calendar.date(day) for name, day in story.day_of.items()}
    with folder.create(CONFIG) as config:
        config.write(Template(files(__package__).joinpath(CONFIG).read_text("utf-8")).substitute(dates).encode())
    return directory / CONFIG


def _scale_for(events: int, days: Iterator[Day]) -> float:
    """Reminders thin out with the sessions, but never come more often than usual."""
    counts = [(EVENTS_PER_SESSION * day.logins.expected_sessions.sum(), len(day.reminded)) for day in days]
    in_sessions, reminders = np.sum(counts, axis=0)
    return float(max(events / (in_sessions + reminders), (events - reminders) / in_sessions))


def _periods(days: Iterator[Day], calendar: Calendar, scale: float, daily_files: int) -> Iterator[list[Day]]:
    """The days of each file."""
    period, sessions = [], 0.0
    for day in days:
        period.append(day)
        sessions += scale * day.logins.expected_sessions.sum()
        is_daily = day.number + 1 >= calendar.days - daily_files
        if calendar.date(day.number + 1).day == 1 or is_daily or sessions > SESSIONS_PER_FILE:
            yield period
            period, sessions = [], 0.0
