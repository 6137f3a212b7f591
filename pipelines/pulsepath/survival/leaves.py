"""Each leaf's risk set over time, as a short list of steps."""

from typing import NamedTuple

import numpy as np

from pulsepath.survival.kernels import kernel
from pulsepath.survival.nonparametric import RiskSets
from pulsepath.survival.trees import N_AT_START, N_ROWS, N_STEPS

_EVENT, _CENSORING, _ENTRY = range(3)
_FULL = 127  # a step's counts are single bytes; more rows at one time take further steps


class Timeline(NamedTuple):
    """Every exit and delayed entry in time order, sorted once so that no leaf has to sort."""

    rows: np.ndarray
    marks: np.ndarray  # 4 * time rank + what happens
    marks_per_row: int

    @classmethod
    def of(cls, sets: RiskSets) -> Timeline:
        exits = np.flatnonzero(sets.entry_rank < sets.exit_rank)
        entries = exits[sets.entry_rank[exits] > 0]
        exit_marks = 4 * sets.exit_rank[exits] + np.where(sets.event[exits], _EVENT, _CENSORING)
        marks = np.r_[exit_marks, 4 * sets.entry_rank[entries] + _ENTRY].astype(np.uint32)
        order = np.argsort(marks)
        return cls(np.r_[exits, entries][order].astype(np.uint32), marks[order], 2 if len(entries) else 1)

    def summarise(self, leaf_of_row: np.ndarray, leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The time, events and change of every step, leaf by leaf. Leaves count from 1: rows out of the bag have 0."""
        capacity = len(self.marks)
        steps = np.empty(capacity, np.uint32), np.empty(capacity, np.int8), np.empty(capacity, np.int8)
        ends, by_leaf = np.empty(len(leaves) + 1, np.uint64), np.empty(self.marks_per_row * len(leaf_of_row), np.uint32)
        n_steps = _summarise(*self, leaf_of_row, ends, by_leaf, leaves, *steps)
        return steps[0][:n_steps], steps[1][:n_steps], steps[2][:n_steps]


@kernel
def _summarise(
    rows: np.ndarray,
    marks: np.ndarray,
    marks_per_row: int,
    leaf_of_row: np.ndarray,
    ends: np.ndarray,
    by_leaf: np.ndarray,
    leaves: np.ndarray,
    step_time: np.ndarray,
    step_events: np.ndarray,
    step_change: np.ndarray,
) -> int:
    taken = 0
    for leaf in range(len(leaves)):
        leaves[leaf, N_STEPS] = ends[leaf + 1] = taken
        taken += marks_per_row * leaves[leaf, N_ROWS]
    # Rows out of the bag are written after the others, which costs less than a branch that cannot be predicted.
    ends[0] = taken
    for index in range(len(rows)):
        bucket = leaf_of_row[rows[index]]
        by_leaf[ends[bucket]] = marks[index]
        ends[bucket] += np.uint64(1)
    step = -1
    for leaf in range(len(leaves)):
        before, time, n_merged, events, change, n_at_start = step, 0, 0, 0, 0, 0
        for mark in by_leaf[leaves[leaf, N_STEPS] : ends[leaf + 1]]:
            same = (mark >> 2 == time) & (n_merged < _FULL)
            step += not same
            time, moved = mark >> 2, 1 if mark & 3 == _ENTRY else -1
            n_merged, events, change = n_merged * same + 1, events * same + (mark & 3 == _EVENT), change * same + moved
            step_time[step], step_events[step], step_change[step] = time, events, change
            n_at_start -= moved
        leaves[leaf, N_AT_START], leaves[leaf, N_STEPS] = n_at_start, step - before
    return step + 1
