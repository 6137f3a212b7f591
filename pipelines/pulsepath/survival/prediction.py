"""From the leaves that a row falls in to its curve, median and risk score."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pulsepath.survival.kernels import kernel, map_in_threads, prefetch, subroutine
from pulsepath.survival.trees import N_AT_START, N_ROWS, N_STEPS, Trees

_BLOCK_ROWS = 4096
_LEFT_OUT = np.iinfo(np.uint32).max
_ROUNDING = 1e-12


class Pieces(NamedTuple):
    """Rows to predict. Each gives its curve the hazards ranked in (first, last]; a curve's rows are adjacent."""

    codes: np.ndarray
    first: np.ndarray
    last: np.ndarray
    curve: np.ndarray


class Forecast(NamedTuple):
    values: np.ndarray  # curves by times: survival, or cumulative hazard
    median_rank: np.ndarray  # by row: the first event time at which survival is at most a half, or 0
    risk: np.ndarray  # by row: the cumulative hazard summed over the event times


class Predictor:
    """Reads fitted trees. With `average`, it averages the leaves' curves; without, it pools their risk sets."""

    def __init__(self, trees: Trees, n_times: int, average: bool) -> None:
        self._trees, self._n_times, self._average = trees, n_times, average
        self._first_steps = np.cumsum(trees.leaves[:, N_STEPS], dtype=np.int64) - trees.leaves[:, N_STEPS]

    def forecast(
        self,
        pieces: Pieces,
        ranks: np.ndarray,
        n_threads: int,
        cumulative: bool = False,
        left_out: Callable[[slice], np.ndarray] | None = None,
    ) -> Forecast:
        """Curves at the event-time `ranks`. `left_out` marks, trees by rows, the trees that some rows must not use."""
        n_rows, trees, order = len(pieces.codes), self._trees, np.argsort(ranks)
        values = np.full((pieces.curve.max(initial=-1) + 1, len(ranks)), 0.0 if cumulative else 1.0)
        result = Forecast(values, np.zeros(n_rows, np.int64), np.empty(n_rows))

        sparse = self._n_times > 16 * len(trees.sizes)

        def fill(bounds: tuple[int, int]) -> None:
            block = slice(*bounds)
            found = trees.find_leaves(pieces.codes[block])
            if left_out:
                found[left_out(block)] = _LEFT_OUT
            _forecast(
                found.T.copy(),
                trees.leaves,
                self._first_steps,
                trees.step_time,
                trees.step_events,
                trees.step_change,
                self._average,
                cumulative,
                pieces.first[block],
                pieces.last[block],
                pieces.curve[block],
                np.r_[ranks[order], self._n_times + 1],
                order,
                values,
                result.median_rank[block],
                result.risk[block],
                np.empty(len(found)),
                np.zeros((self._n_times + 1, 2)),
                np.zeros(self._n_times // 64 + 1 if sparse else 0, np.uint64),
            )

        # Blocks end where curves do, so no two threads write to one curve.
        block_rows = min(_BLOCK_ROWS, n_rows // n_threads + 1)
        bounds = np.unique(np.r_[np.searchsorted(pieces.curve, pieces.curve[::block_rows]), n_rows])
        list(map_in_threads(fill, pairwise(bounds), n_threads))
        return result


@kernel
def _forecast(
    found: np.ndarray,
    leaves: np.ndarray,
    first_steps: np.ndarray,
    step_time: np.ndarray,
    step_events: np.ndarray,
    step_change: np.ndarray,
    average: bool,
    cumulative: bool,
    first: np.ndarray,
    last: np.ndarray,
    curve: np.ndarray,
    ranks: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    median_rank: np.ndarray,
    risk: np.ndarray,
    tree_survival: np.ndarray,
    pooled: np.ndarray,
    touched: np.ndarray,
) -> None:
    """Pools each row's leaves into events and changes by time, then walks through the times.

    Where times far outnumber a row's steps, `touched` has a bit for each, and only those set are walked. Otherwise it
    is empty.
    """
    n_times = len(pooled) - 1
    for row in range(len(found)):
        for leaf in found[row]:
            if leaf != _LEFT_OUT:
                start = first_steps[leaf]
                prefetch(step_time, start)
                prefetch(step_time, start + leaves[leaf, N_STEPS] - 1)
                prefetch(step_events, start)
                prefetch(step_change, start)
        at_risk, n_trees = 0.0, 0
        for tree in range(len(tree_survival)):
            leaf = found[row, tree]
            if leaf == _LEFT_OUT:
                continue
            n_trees += 1
            start, stop = first_steps[leaf], first_steps[leaf] + leaves[leaf, N_STEPS]
            steps = step_time[start:stop], step_events[start:stop], step_change[start:stop]
            n_at_start = np.int64(leaves[leaf, N_AT_START])
            if average:
                weight = tree_survival[tree] if row and curve[row] == curve[row - 1] else 1.0
                at_risk += weight
                tree_survival[tree] = _add_curve(*steps, n_at_start, weight, first[row], last[row], pooled, touched)
            else:
                weight = 1 / leaves[leaf, N_ROWS]
                at_risk += weight * n_at_start
                _add_risk_set(*steps, weight, last[row], pooled, touched)
        survival, hazard, risk[row] = (1.0, 0.0, 0.0) if n_trees else (np.nan, np.nan, np.nan)
        out, column = values[curve[row]], 0
        for word in range((last[row] >> 6) + 1):
            bits = ~np.uint64(0)
            if len(touched):
                bits, touched[word] = touched[word], 0
            while bits:
                time = 64 * word + np.int64(trailing_zeros(bits))  # type: ignore[call-arg]
                if time > last[row]:
                    break
                bits &= bits - np.uint64(1)
                events, change = pooled[time, 0], pooled[time, 1]
                pooled[time, 0] = pooled[time, 1] = 0
                if events > 0 and time > first[row]:
                    column = _write_until(time, ranks, columns, column, cumulative, survival, hazard, out)
                    jump = events / at_risk if events < at_risk * (1 - _ROUNDING) else 1.0
                    survival, hazard = survival * (1 - jump), hazard + jump
                    risk[row] += jump * (n_times + 1 - time)
                    if survival <= 0.5 + _ROUNDING and median_rank[row] == 0:
                        median_rank[row] = time
                at_risk += change
        _write_until(n_times + 1, ranks, columns, column, cumulative, survival, hazard, out)


@subroutine
def _add_risk_set(
    times: np.ndarray,
    events: np.ndarray,
    changes: np.ndarray,
    weight: float,
    last: int,
    pooled: np.ndarray,
    touched: np.ndarray,
) -> None:
    for step in range(len(times)):
        if times[step] > last:
            break
        _add(times[step], weight * events[step], weight * changes[step], pooled, touched)


@subroutine
def _add_curve(
    times: np.ndarray,
    events: np.ndarray,
    changes: np.ndarray,
    at_risk: int,
    survival: float,
    first: int,
    last: int,
    pooled: np.ndarray,
    touched: np.ndarray,
) -> float:
    """Carries a tree's `survival` through one leaf's hazards in (first, last], and returns what remains.

    A mean of curves is the Kaplan-Meier curve of one unit of weight a tree, lost as that tree's curve falls.
    """
    for step in range(len(times)):
        if times[step] > last:
            break
        if times[step] > first:
            share = events[step] / (at_risk + (at_risk == 0))
            _add(times[step], survival * share, -survival * share, pooled, touched)
            survival *= 1 - share
        at_risk += changes[step]
    return survival


@subroutine
def _add(time: int, events: float, change: float, pooled: np.ndarray, touched: np.ndarray) -> None:
    pooled[time, 0], pooled[time, 1] = pooled[time, 0] + events, pooled[time, 1] + change
    if len(touched):
        touched[np.uint32(time >> 6)] |= np.uint64(1) << np.uint64(time & 63)


@subroutine
def _write_until(
    time: int,
    ranks: np.ndarray,
    columns: np.ndarray,
    column: int,
    cumulative: bool,
    survival: float,
    hazard: float,
    out: np.ndarray,
) -> int:
    """Folds the present value into the columns asked for before `time`, and returns the next column."""
    while ranks[column] < time:
        if cumulative:
            out[columns[column]] += hazard
        else:
            out[columns[column]] *= survival
        column += 1
    return column
