"""Places a week's workouts on days. Monday is 1."""

from itertools import combinations, cycle, islice, pairwise


def workout_days(count: int, first_day: int, training_days: tuple[int, ...]) -> tuple[int, ...]:
    """Days from `first_day` on: the person's training days as far as possible, and as evenly spaced as possible.

    Late in the week there are fewer than `count`, rather than a week's exercise crammed into what is left.
    """
    if 0 < len(training_days) < count and first_day <= min(training_days):
        # Their own choice of too few days, so some days get more than one workout.
        return tuple(sorted(islice(cycle(training_days), count)))

    def merit(days: tuple[int, ...]) -> tuple[int, int]:
        shortest_rest = min(later - earlier for earlier, later in pairwise((*days, days[0] + 7)))
        return len(set(days) & set(training_days)), shortest_rest

    days_left = range(first_day, 8)
    return max(combinations(days_left, min(count, len(days_left))), key=merit)
