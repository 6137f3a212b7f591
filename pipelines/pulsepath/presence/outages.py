"""Finding the days on which a feed, or a part of it, was down. A day's verdict uses no later day."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pulsepath.config.presence import FeedSettings
from pulsepath.presence.expectations import WEEK, Returns, Visits, expected_returns, median, recent, usual

Part = tuple[str, str]
"""An attribute and its value."""
WHOLE: Part = ("all", "all")
Reason = Literal["stopped", "low", "mass_silence", "doubt", "declared"]

# An outage that begins at noon leaves two ragged days. By the third, those who are left behave as usual.
_DAYS_OF_DOUBT = 2
# A part this large, such as the only source, is judged as the whole feed.
_NEARLY_ALL = 0.95
# A mass silence is over once under this share of the most that were missing still are.
_STILL_MISSING = 0.6
# The longest that an app closes for each week.
_CLOSING_DAYS = 3
# After a launch many leave at once, and are nobody's regulars yet.
_DAYS_TO_FORM_HABITS = 3 * WEEK


@dataclass(frozen=True)
class Outage:
    start: int
    stop: int
    """The day after its last."""
    reason: Reason
    part: Part = WHOLE

    @property
    def days(self) -> slice:
        return slice(self.start, self.stop)


@dataclass(frozen=True)
class Account:
    outages: list[Outage]
    expected_users: np.ndarray


@dataclass(frozen=True)
class _Drop:
    """A fall in users, followed to its end."""

    outages: list[Outage]
    resume: int
    """The first day on which another can begin."""
    is_real: bool = False


def account_for(
    parts: Mapping[Part, Visits], declared: Sequence[Outage], true_drops: Sequence[int], settings: FeedSettings
) -> Account:
    whole = parts[WHOLE]
    n_days = len(whole.users)
    of_parts = _outages_of_parts(parts, declared, true_drops, settings)
    explained = _explained([*of_parts, *declared], parts, settings)
    known = covered([outage for outage in declared if outage.part == WHOLE], n_days)
    search = _Search(whole, known, true_drops, settings)
    search.unusual = explained > settings.mass_silence_share / 2 * whole.users
    low, expected_users = search.low_feed(explained)
    search.unusual |= covered(low, n_days)
    # A mass silence may begin with a low spell and outlast it, but what comes later in the spell is the same fall.
    search.excused = known | covered([replace(outage, start=outage.start + 1) for outage in low], n_days)
    if silences := search.mass_silences(1 - settings.mass_silence_share, explained):
        search.unusual |= covered(silences, n_days)
        low, expected_users = search.low_feed(explained)

    all_down = known | covered(low, n_days)
    partial = [outage for outage in (*of_parts, *silences) if not all_down[outage.days].all()]
    return Account([*declared, *low, *partial], expected_users)


def _outages_of_parts(
    parts: Mapping[Part, Visits], declared: Sequence[Outage], true_drops: Sequence[int], settings: FeedSettings
) -> list[Outage]:
    whole, named = parts[WHOLE], sorted(set(parts) - {WHOLE})

    def search(part: Part, stopped: Sequence[Outage] = ()) -> _Search:
        known = covered([outage for outage in declared if outage.part in (WHOLE, part)], len(whole.users))
        search = _Search(parts[part], known, true_drops, settings)
        search.unusual = covered([outage for outage in stopped if outage.part == part], len(known))
        search.excused = known | search.unusual | (search.visits.recent_users > _NEARLY_ALL * whole.recent_users)
        return search

    stopped = [replace(outage, part=part) for part in named for outage in search(part).stopped_part()]
    explained = _explained([*stopped, *declared], parts, settings)
    return stopped + [
        replace(outage, part=part)
        for part in named
        for outage in search(part, stopped).mass_silences(1 - settings.low_share, explained)
    ]


def _is_low(users: np.ndarray, expected: np.ndarray, settings: FeedSettings) -> np.ndarray:
    # Three standard deviations of a count, so that a small app's ordinary swings are not low.
    limit = np.minimum(settings.low_share * expected, expected - 3 * np.sqrt(expected))
    return (expected >= settings.min_expected_users) & ((users == 0) | (users < limit))


class _Search:
    """One part's days, gone through once for each kind of drop."""

    def __init__(self, visits: Visits, declared: np.ndarray, true_drops: Sequence[int], settings: FeedSettings) -> None:
        self.visits, self.declared, self.true_drops, self.settings = visits, declared, true_drops, settings
        self.n_days = len(declared)
        self.excused = declared
        """Days on which no drop can begin, as something else accounts for them."""
        self.unusual = np.zeros(self.n_days, bool)
        """Days that something else has spoiled, and so set no expectation."""

    def low_feed(self, explained: np.ndarray) -> tuple[list[Outage], np.ndarray]:
        """The runs of days with far fewer users than usual, and each day's expectation."""
        users, settings = self.visits.users, self.settings
        expected_users = np.full(self.n_days, np.nan)

        def accounted_for() -> np.ndarray:
            """A large part that is down does not take the rest with it, as long as there is a rest to speak of."""
            return users + explained * (users >= settings.stopped_share * expected_users)

        def next_drop(learn: np.ndarray, first: int) -> _Drop | None:
            expected_users[first:] = usual(users, learn, settings.weeks)[first:]
            under = (accounted_for() < settings.low_share * expected_users) & ~self.declared
            if not under[first:].any():
                return None
            # When a rush of newcomers ebbs, the count falls though it is in line with last week or with who is left.
            returns = expected_returns(self.visits, learn, settings.weeks)
            ebbing = users >= settings.low_share * median(recent(users, learn, WEEK))
            ebbing |= returns.actual > (1 + settings.low_share) / 2 * returns.expected
            low = _is_low(users, expected_users, settings) & (~ebbing | (users == 0))
            start = self._first(under & (low | self._is_short(returns, settings.stopped_share)), first)
            if start == self.n_days:
                return None
            learned = self._before(start, learn)
            expected_users[start:] = usual(users, learned, settings.weeks)[start:]
            too_quiet_to_tell = (expected_users < settings.min_expected_users) & (users <= 1)
            is_back = (accounted_for() >= settings.low_share * expected_users) & ~too_quiet_to_tell
            recovered = self._first(is_back, start + 1)
            stop = min(recovered, self._taken_as_real(start, expected_users, learned))
            reason: Reason = "low" if users[start] >= settings.stopped_share * expected_users[start] else "stopped"
            return _Drop([Outage(start, stop, reason)], stop, stop < recovered)

        return self._follow(next_drop), expected_users

    def stopped_part(self) -> list[Outage]:
        settings, visits = self.settings, self.visits

        def next_drop(learn: np.ndarray, first: int) -> _Drop | None:
            returns = expected_returns(visits, learn, settings.weeks)
            start = self._first(self._is_short(returns, settings.stopped_share), first)
            if start == self.n_days:
                return None
            # Its users may come back under another value, such as the version that mends the fault.
            seen = np.maximum(visits.users, visits.back.sum(axis=(0, 1)))
            recovered = self._first(seen >= settings.low_share * returns.expected[start], start + 1)
            held = np.full(self.n_days, returns.expected[start])
            believed = self._taken_as_real(start, held, self._before(start, learn))
            stop = min(recovered, believed, start + settings.max_part_days)
            return _Drop([Outage(start, stop, "stopped")], stop, stop < recovered)

        return self._follow(next_drop)

    def mass_silences(self, share: float, explained: np.ndarray) -> list[Outage]:
        """Many users fall silent at once and stay so, while the rest go on. On a holiday everyone comes less."""
        settings = self.settings

        def next_drop(learn: np.ndarray, first: int) -> _Drop | None:
            returns = expected_returns(self.visits, learn, settings.weeks)
            short = self._is_short(replace(returns, actual=returns.actual + explained), share)
            short &= returns.expected - returns.actual - explained >= settings.mass_silence_users
            short &= self.visits.age(learn) > _DAYS_TO_FORM_HABITS
            start = self._first(short & (returns.actual >= settings.stopped_share / 2 * returns.expected), first)
            if start == self.n_days:
                return None
            learned = self._before(start, learn)
            held = expected_returns(self.visits, learned, settings.weeks)
            missing = _missing(self.visits, held, learned, start, settings.max_drop_days + 1)
            stop = start + max(1, _first_true(missing < _STILL_MISSING * np.maximum.accumulate(missing)))
            is_real = stop > start + settings.max_drop_days
            stop -= is_real
            doubt = Outage(start, min(stop, start + _DAYS_OF_DOUBT), "doubt")
            next_days = range(start + 1, min(stop, doubt.stop + 1))
            sure = next((day for day in next_days if _rest_go_on(self.visits, held, start, slice(day, day + 1))), None)
            if sure is None:
                return _Drop([doubt], self._first(held.actual >= share * held.expected, doubt.stop))
            silence = Outage(sure, stop, "mass_silence")
            return _Drop([replace(doubt, stop=sure), silence], stop, is_real)

        return self._follow(next_drop)

    def _taken_as_real(self, start: int, expected_users: np.ndarray, learned: np.ndarray) -> int:
        """The day from which a fall is believed. One that leaves only a few fixed accounts never is."""
        settings, users = self.settings, self.visits.users
        returns = expected_returns(self.visits, learned, settings.weeks)
        for length in (WEEK, settings.max_drop_days):
            days = slice(start, start + length)
            new_faces = (users[days] - returns.actual[days]).mean() >= 1
            if new_faces or users[days].sum() >= settings.stopped_share * expected_users[days].sum():
                # At a term's end everyone comes less. In an outage, those whom it spares go on as before.
                settled = slice(start + _DAYS_OF_DOUBT, days.stop)
                if length == settings.max_drop_days or not _rest_go_on(self.visits, returns, start, settled):
                    return min(start + length, self.n_days)
        return self.n_days

    def _follow(self, next_drop: Callable[[np.ndarray, int], _Drop | None]) -> list[Outage]:
        """Each drop changes what later days expect, so they are found one at a time."""
        outages: list[Outage] = []
        learn, first = ~self.declared & ~self.unusual, 0
        while first < self.n_days and (drop := next_drop(learn, first)):
            start, stop = drop.outages[0].start, drop.outages[-1].stop
            confirmed = any(start <= day < stop for day in self.true_drops)
            if confirmed or drop.is_real:
                learn[:start], learn[start:stop] = False, True
            else:
                learn[start:stop] = stop - start <= _CLOSING_DAYS and self._may_be_rhythm(start, outages)
            outages += [] if confirmed else drop.outages
            first = start + 1 if confirmed else drop.resume
        return outages

    def _may_be_rhythm(self, day: int, earlier: list[Outage]) -> bool:
        """A closed Sunday looks like an outage until it is learned, which it is when it is new or keeps coming."""
        is_young = int(np.count_nonzero(self.visits.users[:day])) < 2 * WEEK
        return is_young or any(outage.start == day - WEEK for outage in earlier)

    def _is_short(self, returns: Returns, share: float) -> np.ndarray:
        surprising = returns.surprise(share) >= self.settings.min_surprise
        return surprising & (returns.expected >= self.settings.min_expected_users) & ~self.excused

    def _first(self, days: np.ndarray, start: int) -> int:
        return min(start + _first_true(days[start:]), self.n_days)

    def _before(self, day: int, learn: np.ndarray) -> np.ndarray:
        return learn & (np.arange(self.n_days) < day)


def _missing(visits: Visits, returns: Returns, learned: np.ndarray, start: int, n_days: int) -> np.ndarray:
    """Of the users seen in the week before `start`, how many more than usual are still away after each day."""
    chances = visits.back[:, :-1, learned].sum(axis=2) / (visits.away[:, :, learned].sum(axis=2) + 1)
    usually_away = visits.away[:, :WEEK, start].astype(float)
    away, missing = usually_away.sum(), []
    for passed, day in enumerate(range(start, min(start + n_days, len(learned)))):
        gaps = slice(passed, passed + WEEK)
        chances[:, :WEEK] = returns.chances[:, :, day]
        usually_away *= 1 - chances[:, gaps]
        away -= visits.back[:, gaps, day].sum()
        missing.append(away - usually_away.sum())
    return np.array(missing)


def _rest_go_on(visits: Visits, returns: Returns, start: int, days: slice) -> bool:
    """Whether the previous day's users came back at much nearer their usual rate than the one fallen to at `start`."""
    fallen = returns.actual[start] / max(returns.expected[start], 1)
    expected = (visits.away[:, 0, days] * returns.chances[:, 0, days]).sum()
    return bool(visits.back[:, 0, days].sum() > (2 + fallen) / 3 * expected)


def _explained(outages: Sequence[Outage], parts: Mapping[Part, Visits], settings: FeedSettings) -> np.ndarray:
    """For each day, the users that the parts which are down would have brought. Two attributes count the same ones."""
    n_days = len(parts[WHOLE].users)
    by_attribute: dict[str, np.ndarray] = {}
    for part in sorted({outage.part for outage in outages} & set(parts) - {WHOLE}):
        down = covered([outage for outage in outages if outage.part == part], n_days)
        lacking = np.where(down, np.nan_to_num(usual(parts[part].users, ~down, settings.weeks)), 0)
        by_attribute[part[0]] = by_attribute.get(part[0], 0) + lacking
    return np.max([np.zeros(n_days), *by_attribute.values()], axis=0)


def covered(outages: Sequence[Outage], n_days: int) -> np.ndarray:
    days = np.zeros(n_days, bool)
    for outage in outages:
        days[outage.days] = True
    return days


def _first_true(values: np.ndarray) -> int:
    return int(np.argmax(np.r_[values, True]))
