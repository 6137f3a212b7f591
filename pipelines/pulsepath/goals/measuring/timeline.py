"""Lays a day's heart rate, steps and workouts on one timeline of minutes, on which a minute counts once.

The loops are compiled, and allocate nothing: `Timeline` hands them their buffers.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from pulsepath.config.goals import ExerciseSettings
from pulsepath.goals.measuring.figures import FIGURES

HEART_RATE, STEPS, WORKOUT = range(3)
_MODERATE, _VIGOROUS, _OF_HEART_RATE, _OF_STEPS, _OF_WORKOUTS, _WEAR, _OBSERVED, _STEPS, _FLAT = range(len(FIGURES))

WIDTH = 4096
"""Minutes on the timeline: enough for a day, and a record of a day's length that starts at its end."""
_RATES, _DEVICES, _CADENCE, _WORKOUT_MET, _WORKOUT_SHARE, _SEEN, _OWN_TOTAL, _OWN_COUNT = range(_LAYERS := 8)
RECENT_GAPS = 12
"""A device's usual spacing is judged from this many gaps, since a watch samples faster during exercise."""

_options: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_inner_options: dict[str, Any] = {**_options, "no_cpython_wrapper": True}
_inner: Any = njit(**_inner_options)


class Records(NamedTuple):
    """Sorted by the first four columns, with a user's days numbered in order. The order of ties does not matter."""

    day_number: np.ndarray
    kind: np.ndarray
    device: np.ndarray
    start: np.ndarray  # seconds since the epoch
    seconds: np.ndarray  # 0 for a sample with no interval of its own
    value: np.ndarray  # beats a minute, steps, or a workout's METs


class Rules(NamedTuple):
    """The settings that the loops use."""

    longest_sample_minutes: float
    moderate_from: float
    vigorous_from: float
    moderate_cadence: float
    vigorous_cadence: float
    max_cadence: float
    longest_step_minutes: float
    moderate_met: float
    vigorous_met: float
    flat_within_bpm: float


class Timeline:
    """Takes whole days in order, and fills in a row of `figures` for each. NaN is a figure that is not known."""

    def __init__(self, users: np.ndarray, max_heart_rates: np.ndarray, settings: ExerciseSettings) -> None:
        """Both arrays are by day number."""
        self.figures = np.full((len(users), len(FIGURES)), np.nan)
        self._days = np.array(users, np.int64), np.array(max_heart_rates, np.float64)
        self._rules = Rules(*(float(getattr(settings, name)) for name in Rules._fields))
        # Which user and minute each slot was last counted for, so that what runs past midnight counts once.
        counted = np.full((2 * WIDTH, 2), -1)
        self._buffers = np.zeros((_LAYERS, WIDTH)), np.zeros((2, WIDTH), np.int64), counted, np.full(4, -1.0)

    def add(self, records: Records) -> None:
        _measure(records, *self._days, self._rules, *self._buffers, self.figures)


@njit(cache=True, nogil=True, **_options)
def _measure(
    records: Records,
    users: np.ndarray,
    max_heart_rates: np.ndarray,
    rules: Rules,
    layers: np.ndarray,
    scratch: np.ndarray,
    counted: np.ndarray,
    eve: np.ndarray,
    figures: np.ndarray,
) -> None:
    first: Any = np.int64(0)  # for a plain 0, numba would compile each subroutine several times
    while first < len(records.start):
        day = records.day_number[first]
        last, origin, latest = first, records.start[first] // 60, 0
        while last < len(records.start) and records.day_number[last] == day:
            origin = min(origin, records.start[last] // 60)
            latest = max(latest, (records.start[last] + records.seconds[last]) // 60)
            last += 1
        width = min(latest - origin + int(rules.longest_sample_minutes) + 1, WIDTH)
        for layer in range(_LAYERS):
            for minute in range(width):
                layers[layer, minute] = 0

        while first < last:
            kind, end = records.kind[first], first
            while end < last and records.kind[end] == kind and records.device[end] == records.device[first]:
                end += 1
            if kind == HEART_RATE:
                _lay_heart_rate(records, first, end, origin, width, rules, layers, scratch)
            elif kind == STEPS:
                _lay_steps(records, first, end, origin, width, rules, layers, figures[day])
            else:
                _lay_workouts(records, first, end, origin, width, layers, figures[day])
            first = end
        _add_up(layers, origin, width, users[day], max_heart_rates[day], rules, counted, figures[day])
        if figures[day, _OF_HEART_RATE] > 0:
            lowest_rate = rules.moderate_from * max_heart_rates[day]
            figures[day, _FLAT] = _longest_flat(layers, origin, width, users[day], lowest_rate, rules, eve)


@_inner
def _minutes_of(records: Records, row: int, origin: int, width: int) -> tuple[int, int]:
    """From the minute in which a record starts to that in which it ends, which an end at :59 has reached."""
    start = records.start[row] // 60 - origin
    end = (records.start[row] + records.seconds[row] + 1) // 60 - origin
    return min(start, width - 1), min(max(end, start + 1), width)


@_inner
def _lay_heart_rate(
    records: Records, first: int, end: int, origin: int, width: int, rules: Rules, layers: Any, scratch: Any
) -> None:
    """One device's samples."""
    sampled, count = scratch[0], np.int64(0)
    for row in range(first, end):
        minute, _ = _minutes_of(records, row, origin, width)
        if count == 0 or sampled[count - 1] != minute:
            sampled[count] = minute
            count += 1

    place, later = np.int64(0), first
    for row in range(first, end):
        start, stop = _minutes_of(records, row, origin, width)
        place += sampled[place] != start
        while later < end and records.start[later] <= records.start[row]:
            later += 1
        if records.seconds[row] == 0:
            following = min(records.start[later] // 60 - origin, width) if later < end else width
            if following > stop:
                spacing = _usual_spacing(sampled, count, place, int(rules.longest_sample_minutes), scratch[1])
                stop = min(following, start + spacing)
        for minute in range(start, stop):
            layers[_OWN_TOTAL, minute] += records.value[row]
            layers[_OWN_COUNT, minute] += 1

    for minute in range(width):
        if layers[_OWN_COUNT, minute]:
            layers[_RATES, minute] += layers[_OWN_TOTAL, minute] / layers[_OWN_COUNT, minute]
            layers[_DEVICES, minute] += 1
            layers[_OWN_TOTAL, minute] = layers[_OWN_COUNT, minute] = 0


@_inner
def _usual_spacing(sampled: np.ndarray, count: int, place: int, longest: int, gaps: np.ndarray) -> int:
    """The longest gap that is no outlier among the recent ones, by Tukey's fence: a regular device's own spacing."""
    first, found = max(place - RECENT_GAPS, 0), 0
    for earlier in range(first, min(first + RECENT_GAPS, count - 1)):
        gap, slot = sampled[earlier + 1] - sampled[earlier], found
        if gap <= longest:
            while slot and gaps[slot - 1] > gap:
                gaps[slot] = gaps[slot - 1]
                slot -= 1
            gaps[slot] = gap
            found += 1
    if found == 0:
        return longest if count > 1 else 1
    lower, upper = gaps[(found - 1) // 4], gaps[3 * found // 4 - (found > 3 and found % 4 == 0)]
    return min(upper + 3 * (upper - lower), longest)


@_inner
def _lay_steps(
    records: Records, first: int, end: int, origin: int, width: int, rules: Rules, layers: Any, figures: Any
) -> None:
    """One device's steps. It writes nothing while its owner sits, so all between its records was observed."""
    total, seen_from, seen_to = 0.0, width, 0
    for row in range(first, end):
        start, stop = _minutes_of(records, row, origin, width)
        steps, minutes = records.value[row], records.seconds[row] / 60
        total += steps
        if minutes <= rules.longest_step_minutes and steps <= rules.max_cadence * max(minutes, 1):
            seen_from, seen_to = min(seen_from, start), max(seen_to, stop)
            if minutes < 1:
                layers[_OWN_TOTAL, start] += steps
            else:
                for minute in range(start, stop):
                    layers[_CADENCE, minute] = max(layers[_CADENCE, minute], steps / minutes)
    for minute in range(seen_from, seen_to):
        layers[_CADENCE, minute] = max(layers[_CADENCE, minute], layers[_OWN_TOTAL, minute])
        layers[_SEEN, minute], layers[_OWN_TOTAL, minute] = 1, 0
    if seen_to:
        figures[_OF_STEPS] = 0
    if not figures[_STEPS] >= total:
        figures[_STEPS] = total


@_inner
def _lay_workouts(records: Records, first: int, end: int, origin: int, width: int, layers: Any, figures: Any) -> None:
    for row in range(first, end):
        start, _ = _minutes_of(records, row, origin, width)
        for minute in range(start, min(start + (records.seconds[row] + 59) // 60, width)):
            layers[_SEEN, minute] = 1
            if records.value[row]:
                share = min(records.seconds[row] / 60 - (minute - start), 1)
                layers[_WORKOUT_MET, minute] = max(layers[_WORKOUT_MET, minute], records.value[row])
                layers[_WORKOUT_SHARE, minute] = max(layers[_WORKOUT_SHARE, minute], share)
    figures[_OF_WORKOUTS] = 0


@_inner
def _met(amount: float, moderate_from: float, vigorous_from: float, rules: Rules) -> float:
    amount += 1e-9  # so that a figure exactly on a threshold is never a hair under it
    return rules.vigorous_met if amount >= vigorous_from else rules.moderate_met if amount >= moderate_from else 0.0


@_inner
def _add_up(
    layers: Any, origin: int, width: int, user: int, max_heart_rate: float, rules: Rules, counted: Any, figures: Any
) -> None:
    """A minute has the highest intensity that any source gives it."""
    moderate = vigorous = of_heart_rate = of_steps = of_workouts = wear = observed = 0.0
    for minute in range(width):
        worn, by_heart_rate = layers[_DEVICES, minute] > 0, 0.0
        if worn:
            wear += 1
            layers[_RATES, minute] /= layers[_DEVICES, minute]
            share_of_maximum = layers[_RATES, minute] / max_heart_rate
            by_heart_rate = _met(share_of_maximum, rules.moderate_from, rules.vigorous_from, rules)
        if not (layers[_SEEN, minute] or (worn and max_heart_rate > 0)):
            continue
        observed += 1
        by_steps = _met(layers[_CADENCE, minute], rules.moderate_cadence, rules.vigorous_cadence, rules)
        met, slot = max(by_heart_rate, by_steps, layers[_WORKOUT_MET, minute]), (origin + minute) % len(counted)
        if met == 0 or (counted[slot, 0] == user and counted[slot, 1] == origin + minute):
            continue
        counted[slot, 0], counted[slot, 1] = user, origin + minute
        share = 1.0 if by_heart_rate or by_steps else layers[_WORKOUT_SHARE, minute]
        moderate += share * (met < rules.vigorous_met)
        vigorous += share * (met == rules.vigorous_met)
        of_heart_rate += by_heart_rate
        of_steps += by_steps
        of_workouts += layers[_WORKOUT_MET, minute] * layers[_WORKOUT_SHARE, minute]

    figures[_OF_STEPS] += of_steps
    figures[_OF_WORKOUTS] += of_workouts
    figures[_OBSERVED] = observed
    if observed:
        figures[_MODERATE], figures[_VIGOROUS] = moderate, vigorous
    if wear:
        figures[_WEAR] = wear
    if wear and max_heart_rate > 0:
        figures[_OF_HEART_RATE] = of_heart_rate


@_inner
def _longest_flat(layers: Any, origin: int, width: int, user: int, lowest_rate: float, rules: Rules, eve: Any) -> int:
    """The minutes spanned by the longest stretch in which heart rate keeps near a mean that would be exercise.

    `eve` has the last stretch of the day before, which the first may continue: its user, start, end and mean.
    """
    longest, began, previous, total, count, head_start = 0, 0, 0, 0.0, 0, 0
    hole = 2 * rules.longest_sample_minutes
    for minute in range(width):
        if layers[_DEVICES, minute]:
            rate = layers[_RATES, minute]
            if count == 0 or minute - previous > hole or abs(rate - total / count) > rules.flat_within_bpm:
                follows = count == 0 and eve[0] == user and origin + minute - eve[2] <= hole
                head_start = int(eve[2] - eve[1]) if follows and abs(rate - eve[3]) <= rules.flat_within_bpm else 0
                began, total, count = minute, 0.0, 0
            previous, total, count = minute, total + rate, count + 1
            if total / count >= lowest_rate:
                longest = max(longest, head_start + minute - began + 1)
    eve[0], eve[1], eve[2], eve[3] = user, origin + began, origin + previous + 1, total / count
    return longest
