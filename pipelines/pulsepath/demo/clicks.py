"""The click log: sessions on login days, their screen views and actions, and the faults of a real feed."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pulsepath.demo.journeys import KINDS, SCREENS, walk
from pulsepath.demo.people import DAY_SECONDS, Logins, People
from pulsepath.demo.story import BROKEN_STEP, PLATFORMS, VERSIONS, Day, Story

EVENTS = ["screen_view", "video_watched", "quiz_passed", "reminder_delivered", "app_uninstalled"]
# How sessions spread over the hours from 05:00 to midnight.
HOURLY_WEIGHT = np.array([1, 4, 8, 7, 4, 3, 4, 7, 6, 3, 3, 5, 8, 10, 10, 9, 7, 4, 2])
TYPICAL_SECONDS = {"workout": 420, "video": 150, "lesson": 80, "article": 70, "quiz": 60, "chat": 40}
SECONDS_ON_SCREEN = np.array([TYPICAL_SECONDS.get(screen, 12) for screen in SCREENS])
LONGEST_SECONDS_ON_SCREEN = 1500
LATE_SESSION_SHARE, DUPLICATE_SHARE, BAD_SHARE = 0.02, 0.005, 0.002


class Clicks(NamedTuple):
    """One array element per event."""

    user: NDArray[np.intp]
    day: NDArray[np.intp]
    clock: NDArray[np.float64]
    """Seconds after the day's midnight."""
    days_late: NDArray[np.intp]
    event: NDArray[np.intp]
    screen: NDArray[np.intp]
    seconds: NDArray[np.float64]


def draw_clicks(
    story: Story, days: list[Day], scale: float, first_id: int, rng: np.random.Generator
) -> tuple[pa.Table, NDArray[np.intp]]:
    """The rows that these days send, with `scale` times the usual number of sessions, and the day each arrives."""
    people = story.people
    parts = [_in_sessions(story, Logins.concatenate([day.logins for day in days]), scale, rng)]
    parts += [_passive(day.reminded, day.number, "reminder_delivered", min(scale, 1), rng) for day in days]
    parts += [_passive(day.uninstalled, day.number, "app_uninstalled", 1, rng) for day in days]
    happened = Clicks(*map(np.concatenate, zip(*parts, strict=True)))
    is_sent = ~story.is_lost(happened.user, happened.day + (happened.clock // DAY_SECONDS).astype(np.intp))
    user, day, clock, days_late, event, screen, seconds = Clicks._make(column[is_sent] for column in happened)

    arrival = day + (clock // DAY_SECONDS).astype(np.intp) + days_late
    fault = rng.random(len(user)) / BAD_SHARE
    instants = people.calendar.instants(people.country[user], day, clock)
    rows = pa.table(
        {
            "event_id": first_id + np.arange(len(user)),
            "userId": pc.if_else(fault < 0.7, "undefined", people.ids.take(user)),
            "timestamp": _as_text(pc.if_else((fault >= 0.7) & (fault < 1), pa.scalar(0, instants.type), instants)),
            "event": pa.array(EVENTS).take(event),
            "screen": pa.array(SCREENS).take(pa.array(screen, mask=event > 0)),
            "seconds_watched": pa.array((0.9 * seconds).astype(np.int32), mask=event != 1),
            "os": pa.array(PLATFORMS).take(story.is_android[user].astype(np.intp)),
            "version": pa.array(VERSIONS).take(story.version(user, day)),
        }
    )
    resent = np.flatnonzero(rng.random(len(user)) < DUPLICATE_SHARE)
    sent = np.concatenate([np.arange(len(user)), resent])
    arrival = np.concatenate([arrival, arrival[resent] + rng.integers(2, size=len(resent))])
    order = np.argsort(arrival * 2 * DAY_SECONDS + clock[sent], kind="stable")
    return rows.take(sent[order]), arrival[order]


def _in_sessions(story: Story, logins: Logins, scale: float, rng: np.random.Generator) -> Clicks:
    user, day, start = _draw_sessions(logins, scale, rng)
    session, screen = walk(_draw_kinds(story.people, user, day, rng), rng)
    session, screen = _until_a_crash(session, screen, story.is_broken(user, day) & (rng.random(len(user)) < 0.95))
    seconds = (SECONDS_ON_SCREEN[screen] * rng.lognormal(0, 0.6, len(screen))).clip(1, LONGEST_SECONDS_ON_SCREEN)
    elapsed = seconds.cumsum() - seconds
    opened = start[session] + elapsed - elapsed[run_starts(np.bincount(session))]

    # Watching a video and passing a quiz are actions without a screen, logged just before the next view.
    watched = np.flatnonzero(screen == SCREENS.index("video"))
    passed = np.flatnonzero((screen == SCREENS.index("quiz")) & (rng.random(len(screen)) < 0.7))
    view = np.concatenate([np.arange(len(screen)), watched, passed])
    event = np.repeat(np.arange(3), [len(screen), len(watched), len(passed)])
    clock, session = opened[view] + (event > 0) * 0.9 * seconds[view], session[view]

    # A phone that was offline sends its whole session some days later.
    delay = np.where(rng.random(len(user)) < LATE_SESSION_SHARE, rng.geometric(0.4, len(user)), 0)
    return Clicks(user[session], day[session], clock, delay[session], event, screen[view], seconds[view])


def _until_a_crash(session: NDArray, screen: NDArray, can_crash: NDArray[np.bool_]) -> tuple[NDArray, NDArray]:
    source, target = map(SCREENS.index, BROKEN_STEP)
    starts = run_starts(np.bincount(session))
    crashes = (
        can_crash[session] & (screen == target) & (np.roll(screen, 1) == source) & (np.arange(len(screen)) > starts)
    )
    so_far = crashes.cumsum()
    kept = so_far == so_far[starts]
    return session[kept], screen[kept]


def _passive(user: NDArray[np.intp], day: int, event: str, share: float, rng: np.random.Generator) -> Clicks:
    user = user[rng.random(len(user)) < share]
    zeros = np.zeros(len(user), np.intp)
    clock = rng.uniform(9 * 3600, 20 * 3600, len(user))
    return Clicks(user, zeros + day, clock, zeros, zeros + EVENTS.index(event), zeros, np.zeros(len(user)))


def _draw_sessions(logins: Logins, scale: float, rng: np.random.Generator) -> tuple[NDArray, NDArray, NDArray]:
    """Each session's user, day and start in seconds after local midnight."""
    count = (scale * (1 + rng.poisson(logins.expected_sessions - 1)) + rng.random(len(logins.user))).astype(np.intp)
    login = np.repeat(np.arange(len(count)), count)
    # A day's sessions each take their own part of it, so that they seldom run into each other.
    nth = np.arange(len(login)) - run_starts(count)
    spread = np.where(nth + 1 < count[login], 0.7, 1)
    quantile = (nth + spread * rng.random(len(login))) / count[login]
    hour = np.interp(quantile, np.append(0, HOURLY_WEIGHT.cumsum() / HOURLY_WEIGHT.sum()), np.arange(5, 25))
    return logins.user[login], logins.day[login], hour * 3600


def _draw_kinds(people: People, user: NDArray, day: NDArray, rng: np.random.Generator) -> NDArray[np.intp]:
    by_taste = (people.taste[user, :-1].cumsum(axis=1) < rng.random((len(user), 1))).sum(axis=1)
    sets_up = (day == people.joined[user]) & (rng.random(len(user)) < 0.75)
    return np.where(sets_up, KINDS.index("set_up"), by_taste)


def _as_text(instants: pa.Array) -> pa.Array:
    """Arrow formats a time several times faster once it has no zone."""
    return pc.binary_join_element_wise(instants.cast(pa.timestamp("ms")).cast(pa.string()), "Z", "")


def run_starts(lengths: NDArray[np.intp]) -> NDArray[np.intp]:
    """For consecutive runs of these lengths, the position at which each element's run starts."""
    return np.repeat(lengths.cumsum() - lengths, lengths)
