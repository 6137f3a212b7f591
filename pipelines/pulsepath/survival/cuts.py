"""The best way to cut one feature in one node.

A row's response is its centred log-rank score or, for the Poisson criterion, its exposure, negated if it has the event.
"""

import math

import numpy as np

from pulsepath.survival.binning import MISSING
from pulsepath.survival.kernels import subroutine
from pulsepath.survival.sampling import draw_below
from pulsepath.survival.trees import BY_LEVEL, LEAF, MISSING_LEFT, MISSING_RIGHT

# Rows of `bins`, which has a column for each code seen in the node. SUM adds up scores or exposures.
COUNT, SUM, EVENTS, CODE = range(4)


@subroutine
def tally(
    codes: np.ndarray,
    responses: np.ndarray,
    poisson: bool,
    counts: np.ndarray,
    sums: np.ndarray,
    seen: np.ndarray,
    bins: np.ndarray,
) -> int:
    """Fills `bins` in order of code, and returns their number. `counts` and `sums` start and end as zeros."""
    if poisson:
        for row in range(len(responses)):
            code, response = codes[row], responses[row]
            # Events are counted in the upper half of the row count, which saves a store a row.
            counts[code] += 1 + ((np.float64(response).view(np.int64) >> 63) & (1 << 32))
            sums[code] += abs(response)
    else:
        for row in range(len(responses)):
            code, response = codes[row], responses[row]
            counts[code] += 1
            sums[code] += response
    n_bins = np.uint64(0)
    for code in range(len(counts)):
        seen[n_bins] = code
        n_bins += np.uint64(counts[code] != 0)
    for index in range(n_bins):
        code = seen[index]
        count, total = counts[code], sums[code]
        bins[COUNT, index], bins[EVENTS, index] = count & 0xFFFFFFFF, count >> 32
        bins[SUM, index], bins[CODE, index] = total, code
        counts[code] = sums[code] = 0
    return int(np.int64(n_bins))


@subroutine
def best_cut(
    bins: np.ndarray,
    n_bins: int,
    is_factor: bool,
    poisson: bool,
    min_leaf: int,
    max_cuts: int,
    stream: np.ndarray,
    to_beat: float,
    level_set: np.ndarray,
) -> tuple[float, int, int]:
    """The gain, kind and cut of the best split, or kind LEAF if none gains more than `to_beat`.

    A factor's split is written to `level_set`. Codes that the node has not seen will follow the larger child.
    """
    if is_factor:
        _sort_by_risk(bins, n_bins, EVENTS if poisson else SUM, SUM if poisson else COUNT)
    counts, sums, events = bins[COUNT], bins[SUM], bins[EVENTS]
    n_rows = total = n_events = 0.0
    for index in range(n_bins):
        n_rows, total, n_events = n_rows + counts[index], total + sums[index], n_events + events[index]
        counts[index], sums[index], events[index] = n_rows, total, n_events
    has_missing = not is_factor and bins[CODE, 0] == MISSING
    best, last_left, n_best, missing_right, rate = to_beat, -1, 0.0, 0, n_events / total
    # Missing values come first, so they go left; a second scan takes them out, and so leaves them on the right.
    for scan in range(1 + has_missing):
        count_out, sum_out, events_out = scan * counts[0], scan * sums[0], scan * events[0]
        start = _count_below(counts[: n_bins - 1], min_leaf + count_out)
        stop = _count_below(counts[: n_bins - 1], n_rows - min_leaf + 1 + count_out)
        n_wanted = max_cuts
        for index in range(np.uint64(start), np.uint64(stop)):
            n_open = stop - np.int64(index)
            if n_open > n_wanted:
                if draw_below(stream, n_open) >= n_wanted:
                    continue
                n_wanted -= 1
            n_left, left = counts[index] - count_out, sums[index] - sum_out
            if poisson:
                gain = _poisson_gain(events[index] - events_out, left * rate, n_events, best)
            else:
                gain = left * left * n_rows / (n_left * (n_rows - n_left))
            if gain > best:
                best, last_left, n_best, missing_right = gain, stop - n_open, n_left, scan
    if last_left < 0:
        return to_beat, LEAF, 0
    right_is_larger = 2 * n_best < n_rows
    if is_factor:
        _write_level_set(bins[CODE, :n_bins], last_left, right_is_larger, level_set)
        return best, BY_LEVEL, 0
    below, above = int(bins[CODE, last_left]), int(bins[CODE, last_left + 1])
    kind = MISSING_RIGHT if (missing_right if has_missing else right_is_larger) else MISSING_LEFT
    return best, kind, MISSING if below == MISSING else (below + above - 1) >> 1


@subroutine
def _count_below(values: np.ndarray, bound: float) -> int:
    count = 0
    for index in range(len(values)):
        count += values[index] < bound
    return count


@subroutine
def _poisson_gain(left: float, left_expected: float, total: float, to_beat: float) -> float:
    """Σ D·log(D/E) over the children, less the parent's; or 0 where a bound without logarithms cannot beat the best."""
    right, right_expected, excess = total - left, total - left_expected, left - left_expected
    # D·log(D/e) − (D − e) is at most (D − e)² / (e + min(D, e)).
    left_scale = 2 * left_expected + (excess - abs(excess)) / 2
    right_scale = 2 * right_expected - (excess + abs(excess)) / 2
    if not excess * excess * (left_scale + right_scale) > to_beat * left_scale * right_scale:
        return 0.0
    gain = left * math.log(left / left_expected) if left > 0 else 0.0
    return gain + (right * math.log(right / right_expected) if right > 0 else 0.0)


@subroutine
def _sort_by_risk(bins: np.ndarray, n_bins: int, amount: int, per: int) -> None:
    """Under either criterion, the best two sets of levels lie on either side of a cut in this order."""
    amounts, bases = bins[amount], bins[per]
    for unsorted in range(1, n_bins):
        at = unsorted
        while at and amounts[at] / (bases[at] + 1e-300) < amounts[at - 1] / (bases[at - 1] + 1e-300):
            for row in range(len(bins)):
                bins[row, at], bins[row, at - 1] = bins[row, at - 1], bins[row, at]
            at -= 1


@subroutine
def _write_level_set(codes: np.ndarray, last_left: int, unseen_go_right: bool, level_set: np.ndarray) -> None:
    for byte in range(len(level_set)):
        level_set[byte] = 255 * unseen_go_right
    for index in range(len(codes)):
        if (index > last_left) != unseen_go_right:
            code = int(codes[index])
            level_set[code >> 3] ^= 1 << (code & 7)
