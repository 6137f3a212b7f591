"""Splits a goal into workouts that suit the person, and places them on days. Monday is 1."""

from functools import cache
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from pulsepath.config import Config


class Fitness(NamedTuple):
    """A value per person."""

    longest_day_minutes: np.ndarray  # of late
    longest_vigorous_minutes: np.ndarray
    older: np.ndarray
    walking_only: np.ndarray
    convalescent: np.ndarray  # after an illness, a pause, an unread report or doubtful data


def workout_sizes(goals: np.ndarray, fitness: Fitness, config: Config) -> tuple[np.ndarray, np.ndarray]:
    """How many workouts each goal is split into, and whether they may be run."""
    settings, exercise = config.goals, config.exercise
    familiar = np.where(fitness.convalescent, 1, settings.workout_stretch) * fitness.longest_day_minutes
    longest = np.maximum(np.minimum(familiar, settings.longest_workout_minutes), settings.easy_workout_minutes)
    longest = np.where(fitness.older, np.minimum(longest, settings.older_workout_minutes), longest)
    count = np.ceil(goals / exercise.moderate_met / longest).clip(settings.workouts_per_week, 7).astype(int)

    run_minutes, vigorous = goals / count / exercise.vigorous_met, fitness.longest_vigorous_minutes
    used_to_it = (vigorous >= settings.running_from_minutes) & (run_minutes <= settings.workout_stretch * vigorous)
    return count, used_to_it & ~(fitness.older | fitness.walking_only | fitness.convalescent)


@cache
def workout_days(count: int, first_day: int, training_days: tuple[int, ...]) -> tuple[int, ...]:
    """Different days from `first_day` on: the training days as far as possible, and as evenly spaced as possible.

    Late in the week there are fewer than `count`, rather than a week's exercise crammed into what is left.
    """

    def merit(days: tuple[int, ...]) -> tuple[int, list[int], int]:
        rests = [later - earlier for earlier, later in pairwise((*days, days[0] + 7))]
        in_a_row = sum(pair == (1, 1) for pair in pairwise((*rests, rests[0])))
        return len(set(days) & set(training_days)), sorted(rests), -in_a_row

    days_left = range(first_day, 8)
    return max(combinations(days_left, min(count, len(days_left))), key=merit)
