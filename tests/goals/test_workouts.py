from itertools import combinations

import pytest

from pulsepath.goals.workouts import workout_days


@pytest.mark.parametrize(
    ("first_day", "training_days", "days"),
    [
        (1, (), (1, 4)),
        (1, (2, 3, 6), (2, 6)),
        (1, (6, 7), (6, 7)),
        (1, (3,), (3, 3)),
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
            assert min(count, 8 - first_day) <= len(days) <= count
            if sum(day >= first_day for day in training_days) >= count:
                assert set(days) <= set(training_days)
