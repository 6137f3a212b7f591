import numpy as np
import pytest

from pulsepath.ordering import has_repeats, order_by, ranks


@pytest.mark.parametrize("seed", range(40))
def test_the_order_is_that_of_sorted_records(seed):
    rng = np.random.default_rng(seed)
    n_rows = int(rng.choice([0, 1, 2, 50, 3000]))
    group = rng.integers(rng.choice([1, 5, 2**31 - 1]), size=n_rows).astype(np.int32)
    # A stray time leaves the integer too coarse to tell the others apart.
    time = rng.integers(-20, 20, n_rows) + (rng.random(n_rows) < 0.05) * rng.choice([0, 2**40, -(2**61)])
    tie = rng.integers(3, size=n_rows).astype(np.uint64)
    records = list(zip(group.tolist(), time.tolist(), tie.tolist(), strict=True))
    assert order_by(group, time, tie).tolist() == sorted(range(n_rows), key=records.__getitem__)


def test_ranks_follow_the_values_and_not_their_arrival():
    assert ranks(np.array([2**63 + 1, 7, 2**63 + 1, 9], np.uint64)).tolist() == [2, 0, 2, 1]
    assert ranks(np.zeros(0, np.uint64)).tolist() == []


def test_repeats_are_found_wherever_they_stand():
    assert [has_repeats(np.array(values)) for values in ([], [1], [3, 1, 2], [3, 1, 2, 3])] == [False] * 3 + [True]
