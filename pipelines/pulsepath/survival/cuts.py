"""The best way to cut one feature in one node.

A row's response is its centred log-rank score or, for the Poisson criterion, its exposure, negated if it has the event.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pulsepath.survival.binning import MISSING
from pulsepath.survival.kernels import nonzero_bits, prefetch, subroutine
from pulsepath.survival.sampling import draw_below
from pulsepath.survival.trees import BY_LEVEL, LEAF, MISSING_LEFT, MISSING_RIGHT

_LANES = 32  # a loop of a multiple of this many turns runs wholly in vector lanes
_AHEAD = 24  # how many rows early a row's codes are fetched
_ROWS = 0xFFFFFFFF  # the lower half of a count


class Bins(NamedTuple):
    """Running totals over the codes that a node has seen, in order."""

    codes: np.ndarray
    counts: np.ndarray  # rows in the lower half and events in the upper, which saves a store a row
    sums: np.ndarray  # of scores or exposures
    bounds: np.ndarray  # the most that a cut after this bin may gain


@subroutine
def tally_scores(codes: np.ndarray, scores: np.ndarray, counts: np.ndarray, sums: np.ndarray) -> None:
    """Adds each row to its code's count and sum."""
    for row in range(len(scores)):
        counts[codes[row]] += 1
        sums[codes[row]] += scores[row]


@subroutine
def tally_exposures(
    codes: np.ndarray, rows: np.ndarray, responses: np.ndarray, drawn: np.ndarray, counts: np.ndarray, sums: np.ndarray
) -> None:
    """The same for all the `drawn` features in one pass. `counts` and `sums` have a row for each."""
    for index in range(len(rows)):
        row, response = rows[index], responses[index]
        prefetch(codes, rows[np.uint64(min(index + _AHEAD, len(rows) - 1))] * codes.shape[1])
        count, exposure = 1 + ((np.float64(response).view(np.int64) >> 63) & (1 << 32)), abs(response)
        for slot in range(len(drawn)):
            code = codes[row, drawn[slot]]
            counts[slot, code] += count
            sums[slot, code] += exposure


@subroutine
def collect(counts: np.ndarray, sums: np.ndarray, n_codes: int, running: bool, bins: Bins) -> int:
    """Moves a tally to `bins`, leaving zeros, and returns their number. It needs room up to a multiple of 64 codes.

    A factor's totals are not `running` ones until its levels have been sorted.
    """
    n_bins, count, total = np.uint64(0), 0, 0.0
    for first in range(0, n_codes, 64):
        seen = nonzero_bits(counts, first)
        while seen:
            code = np.uint64(first) + trailing_zeros(seen)  # type: ignore[call-arg]
            seen &= seen - np.uint64(1)
            if not running:
                count, total = 0, 0.0
            count, total = count + counts[code], total + sums[code]
            bins.codes[n_bins], bins.counts[n_bins], bins.sums[n_bins] = code, count, total
            counts[code] = sums[code] = 0
            n_bins += np.uint64(1)
    return int(np.int64(n_bins))


@subroutine
def best_cut(
    bins: Bins,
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
    codes, counts, sums, bounds = bins
    if is_factor:
        _line_up_by_risk(bins, n_bins, poisson)
    n_rows, n_events = np.float64(counts[n_bins - 1] & _ROWS), np.float64(counts[n_bins - 1] >> 32)
    has_missing = not is_factor and codes[0] == MISSING
    best, last_left, n_best, missing_right, rate = to_beat, np.int64(-1), 0, 0, n_events / sums[n_bins - 1]
    # Missing values come first, so they go left; a second scan takes them out, and so leaves them on the right.
    for scan in range(1 + has_missing):
        count_out, sum_out = scan * counts[0], scan * sums[0]
        n_padded = np.uint64((n_bins + _LANES - 1) & -_LANES)
        for at in range(n_padded):
            count, left = counts[at] - count_out, sums[at] - sum_out
            # Most processors convert only 32-bit integers in vector lanes.
            n_left = np.float64(np.int32(count))
            if poisson:
                bound = _poisson_bound(np.float64(np.int32(count >> 32)), left * rate, n_events)
            else:
                bound = left * left * n_rows / (n_left * (n_rows - n_left))
            allowed = (n_left >= min_leaf) & (n_rows - n_left >= min_leaf) & (np.int64(at) < n_bins - 1)
            bounds[at] = bound if allowed else -1.0
        if max_cuts < n_bins:
            _keep_at_random(bounds, n_bins, max_cuts, stream)
        # Logarithms are dear, so the cuts are worked out from the greatest bound down, and seldom more than one.
        while True:
            index = _greatest(bounds, n_padded)
            gain, count = bounds[index], counts[index] - count_out
            if not gain > best:
                break
            bounds[index] = -1
            if poisson:
                gain = _poisson_gain(count >> 32, (sums[index] - sum_out) * rate, n_events)
            if gain > best:
                best, last_left, n_best, missing_right = gain, index, count & _ROWS, scan
    if last_left < 0:
        return to_beat, LEAF, 0
    right_is_larger = 2 * n_best < n_rows
    if is_factor:
        _write_level_set(codes[:n_bins], last_left, right_is_larger, level_set)
        return best, BY_LEVEL, 0
    below, above = codes[last_left], codes[last_left + 1]
    kind = MISSING_RIGHT if (missing_right if has_missing else right_is_larger) else MISSING_LEFT
    return best, kind, MISSING if below == MISSING else (below + above - 1) >> 1


@subroutine
def _keep_at_random(bounds: np.ndarray, n_bins: int, n_wanted: int, stream: np.ndarray) -> None:
    n_open = 0
    for index in range(n_bins):
        n_open += not bounds[index] < 0
    for index in range(n_bins):
        if n_open > n_wanted and not bounds[index] < 0:
            if draw_below(stream, n_open) < n_wanted:
                n_wanted -= 1
            else:
                bounds[index] = -1
            n_open -= 1


@subroutine
def _greatest(values: np.ndarray, n_values: int) -> int:
    """The first place of the greatest, to ten digits.

    Floats above 0 sort as their bits do. With the place in the lowest bits, one maximum of integers finds both.
    """
    greatest = np.int64(0xFFFF)
    for index in range(n_values):
        greatest = max(greatest, (np.float64(values[index]).view(np.int64) | 0xFFFF) - np.int64(index))
    return int(~greatest & 0xFFFF)


@subroutine
def _poisson_gain(left: int, left_expected: float, total: float) -> float:
    """Σ D·log(D/E) over the children, less the parent's."""
    right, right_expected = total - left, total - left_expected
    gain = left * math.log(left / left_expected) if left > 0 else 0.0
    return gain + (right * math.log(right / right_expected) if right > 0 else 0.0)


@subroutine
def _poisson_bound(left: float, left_expected: float, total: float) -> float:
    """Just above the gain, since with x = D − e, D·log(D/e) − x is at most x²(3e + x) / (e(6e + 4x))."""
    excess, right_expected = left - left_expected, total - left_expected
    left_scale = left_expected * (6 * left_expected + 4 * excess)
    right_scale = right_expected * (6 * right_expected - 4 * excess)
    both = (3 * left_expected + excess) * right_scale + (3 * right_expected - excess) * left_scale
    return excess * excess * both / (left_scale * right_scale) if left_scale * right_scale > 0 else 0.0


@subroutine
def _line_up_by_risk(bins: Bins, n_bins: int, poisson: bool) -> None:
    """Sorts levels and totals them. Under either criterion, a cut in this order gives the best two sets."""
    codes, counts, sums, risks = bins
    for unsorted in range(n_bins):
        code, count, total, at = codes[unsorted], counts[unsorted], sums[unsorted], unsorted
        risk = (count >> 32) / (total + 1e-300) if poisson else total / count
        while at and risk < risks[at - 1]:
            codes[at], counts[at], sums[at], risks[at] = codes[at - 1], counts[at - 1], sums[at - 1], risks[at - 1]
            at -= 1
        codes[at], counts[at], sums[at], risks[at] = code, count, total, risk
    for index in range(1, n_bins):
        counts[index], sums[index] = counts[index] + counts[index - 1], sums[index] + sums[index - 1]


@subroutine
def _write_level_set(codes: np.ndarray, last_left: int, unseen_go_right: bool, level_set: np.ndarray) -> None:
    for byte in range(len(level_set)):
        level_set[byte] = 255 * unseen_go_right
    for index in range(len(codes)):
        if (index > last_left) != unseen_go_right:
            code = int(codes[index])
            level_set[code >> 3] ^= 1 << (code & 7)
