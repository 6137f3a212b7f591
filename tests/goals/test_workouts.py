from itertools import combinations

import numpy as np
import pytest

from pulsepath.config import Config
from pulsepath.goals.workouts import Fitness, workout_days, workout_sizes


@pytest.mark.parametrize(
    ("first_day", "training_days", "days"),
    [
        (1, (), (1, 4)),
        (1, (2, 3, 6), (2, 6)),
        (1, (6, 7), (6, 7)),
        (1, (3,), (3, 6)),
        (3, (), (3, 6)),
        (3, (1, 4), (4, 7)),
        (6, (1, 2), (6, 7)),
        (7, (), (7,)),
    ],
)
def test_two_workouts(first_day, training_days, days):
    assert workout_days(2, first_day, training_days) == days


@pytest.mark.parametrize("count", [1, 2, 3, 7])
def test_workouts_are_never_in_the_past_and_keep_to_training_days_where_enough_are_left(count):
    for training_days in (days for size in range(8) for days in combinations(range(1, 8), size)):
        for first_day in range(1, 8):
            days = workout_days(count, first_day, training_days)
            assert first_day <= days[0] <= days[-1] <= 7
            assert len(set(days)) == len(days) == min(count, 8 - first_day)
            if sum(day >= first_day for day in training_days) >= count:
                assert set(days) <= set(training_days)


def test_five_workouts_have_their_rest_days_apart():
    assert workout_days(5, 1, ()) == (1, 2, 3, 5, 6)


@pytest.mark.parametrize(
    ("goal", "longest", "vigorous", "marks", "count", "may_run"),
    [
        (120, 0, 0, [], 2, False),
        (600, 90, 0, [], 2, False),
        (600, 20, 0, [], 5, False),
        (600, 60, 30, [], 2, True),
        (600, 60, 12, [], 2, False),
        (120, 60, 6, [], 2, False),
        (600, 150, 60, ["older"], 5, False),
        (600, 60, 60, ["walking_only"], 2, False),
        (600, 60, 60, ["convalescent"], 3, False),
    ],
)
def test_workouts_suit_the_person(goal, longest, vigorous, marks, count, may_run):
    fitness = Fitness(*(np.array([value]) for value in (longest, vigorous, *(m in marks for m in Fitness._fields[2:]))))
    assert workout_sizes(np.array([goal]), fitness, Config()) == (count, may_run)
