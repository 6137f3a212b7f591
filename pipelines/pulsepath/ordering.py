"""Putting millions of rows in order by group and time. numpy sorts bare integers several times as fast as records."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def order_by(group: np.ndarray, time: np.ndarray, *ties: np.ndarray) -> np.ndarray:
    """The rows' positions, sorted by each argument in turn. Groups are small whole numbers, from 0."""
    if not len(time):
        return np.arange(0)
    # One integer holds the group, as much of the time as fits, and the row's position.
    position_bits, earliest = len(time).bit_length(), time.min()
    time_bits = 63 - position_bits - int(group.max()).bit_length()
    packed = np.subtract(time, earliest, dtype=np.int64)
    packed >>= max(int(time.max() - earliest).bit_length() - time_bits, 0)
    packed |= group.astype(np.int64) << time_bits
    packed <<= position_bits
    packed |= np.arange(len(time))
    packed.sort()
    order = packed & ((1 << position_bits) - 1)
    packed >>= position_bits

    # Rows that the integer could not tell apart are in the order in which they came, which is usually right.
    later = np.flatnonzero(packed[1:] == packed[:-1]) + 1
    is_wrong = np.zeros(len(later), bool)
    for key in reversed((time, *ties)):
        before, after = key[order[later - 1]], key[order[later]]
        is_wrong = (after < before) | ((after == before) & is_wrong)
    unsorted = np.unique(packed[later[is_wrong]])
    first = np.searchsorted(packed, unsorted)
    sizes = np.searchsorted(packed, unsorted, "right") - first
    places = np.repeat(first - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
    rows = order[places]
    order[places] = rows[np.lexsort([*(key[rows] for key in reversed((time, *ties))), packed[places]])]
    return order


def ranks(values: np.ndarray) -> np.ndarray:
    """Each value's place among the distinct ones, from 0."""
    coded = pc.dictionary_encode(pa.array(values))
    return np.argsort(np.argsort(coded.dictionary.to_numpy()))[coded.indices.to_numpy()]


def has_repeats(values: np.ndarray) -> bool:
    in_order = np.sort(values)
    return bool((in_order[1:] == in_order[:-1]).any())
