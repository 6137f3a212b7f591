"""The best way to cut one feature in one node.

A row's response is its centred log-rank score or, for the Poisson criterion, its exposure, negated if it has the event.
"""

import math

import numpy as np

from pulsepath.survival.binning import MISSING
from pulsepath.survival.kernels import subroutine
from pulsepath.survival.sampling import draw_below
from pulsepath.survival.trees import BY_LEVEL, LEAF, MISSING_LEFT, MISSING_RIGHT

# Columns of a histogram. TOTAL sums scores or events.
COUNT, TOTAL, EXPOSURE, CODE = range(4)


@subroutine
def tally(
    codes: np.ndarray, responses: np.ndarray, poisson: bool, n_codes: int, histogram: np.ndarray, bins: np.ndarray
) -> int:
    """Writes the occupied bins to `bins`, in order, and returns their number. `histogram` starts and ends as zeros."""
    if poisson:
        for row in range(len(responses)):
            histogram[codes[row], COUNT] += 1
            histogram[codes[row], TOTAL] += responses[row] < 0
            histogram[codes[row], EXPOSURE] += abs(responses[row])
    else:
        for row in range(len(responses)):
            histogram[codes[row], COUNT] += 1
            histogram[codes[row], TOTAL] += responses[row]
    n_bins = 0
    for code in range(n_codes):
        bins[np.uint64(n_bins), CODE] = code
        n_bins += histogram[code, COUNT] > 0
    for index in range(n_bins):
        code = np.uint32(bins[index, CODE])
        for column in range(CODE):
            bins[index, column], histogram[code, column] = histogram[code, column], 0
    return n_bins


@subroutine
def best_cut(
    bins: np.ndarray,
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
    count = total = exposure = 0.0
    for index in range(len(bins)):
        count, total = count + bins[index, COUNT], total + bins[index, TOTAL]
        exposure += bins[index, EXPOSURE]
    if is_factor:
        _sort_by_risk(bins, EXPOSURE if poisson else COUNT)
    has_missing = not is_factor and bins[0, CODE] == MISSING
    best, last_left, best_count, best_first = to_beat, -1, 0.0, 0
    # Missing values come first, so they go left; a second scan skips them, and so leaves them on the right.
    for first in range(1 + has_missing):
        left_count = left_total = left_exposure = 0.0
        n_wanted, n_open = (
            max_cuts,
            _count_cuts(bins[first:], min_leaf, count - min_leaf) if max_cuts < len(bins) else 0,
        )
        for index in range(first, len(bins) - 1):
            left_count, left_total = left_count + bins[index, COUNT], left_total + bins[index, TOTAL]
            left_exposure += bins[index, EXPOSURE]
            if left_count < min_leaf:
                continue
            if count - left_count < min_leaf:
                break
            if n_open > n_wanted:
                n_open -= 1
                if draw_below(stream, n_open + 1) >= n_wanted:
                    continue
                n_wanted -= 1
            if poisson:
                gain = _poisson_gain(left_total, left_exposure * (total / exposure), total, best)
            else:
                gain = left_total * left_total * count / (left_count * (count - left_count))
            if gain > best:
                best, last_left, best_count, best_first = gain, index, left_count, first
    if last_left < 0:
        return to_beat, LEAF, 0
    right_is_larger = 2 * best_count < count
    if is_factor:
        _write_level_set(bins, last_left, right_is_larger, level_set)
        return best, BY_LEVEL, 0
    below, above = int(bins[last_left, CODE]), int(bins[last_left + 1, CODE])
    missing_right = best_first == 1 if has_missing else right_is_larger
    cut = MISSING if below == MISSING else (below + above - 1) >> 1
    return best, MISSING_RIGHT if missing_right else MISSING_LEFT, cut


@subroutine
def _count_cuts(bins: np.ndarray, least: int, most: float) -> int:
    """How many cuts leave between `least` and `most` rows on the left."""
    n_cuts, left_count = 0, 0.0
    for index in range(len(bins) - 1):
        left_count += bins[index, COUNT]
        n_cuts += (left_count >= least) & (left_count <= most)
    return n_cuts


@subroutine
def _poisson_gain(left: float, left_expected: float, total: float, to_beat: float) -> float:
    """Σ D·log(D/E) over the children, less the parent's; or 0 where a bound without logarithms cannot beat the best."""
    right, right_expected, excess = total - left, total - left_expected, left - left_expected
    # D·log(D/e) − (D − e) is at most (D − e)² / (e + min(D, e)).
    left_scale = left_expected + (left if left < left_expected else left_expected)
    right_scale = right_expected + (right if right < right_expected else right_expected)
    if excess * excess * (left_scale + right_scale) <= to_beat * left_scale * right_scale:
        return 0.0
    gain = left * math.log(left / left_expected) if left > 0 else 0.0
    return gain + (right * math.log(right / right_expected) if right > 0 else 0.0)


@subroutine
def _sort_by_risk(bins: np.ndarray, per: int) -> None:
    """Under either criterion, the best two sets of levels lie on either side of a cut in this order."""
    for unsorted in range(1, len(bins)):
        at = unsorted
        while at and bins[at, TOTAL] / (bins[at, per] + 1e-300) < bins[at - 1, TOTAL] / (bins[at - 1, per] + 1e-300):
            for column in range(bins.shape[1]):
                bins[at, column], bins[at - 1, column] = bins[at - 1, column], bins[at, column]
            at -= 1


@subroutine
def _write_level_set(bins: np.ndarray, last_left: int, unseen_go_right: bool, level_set: np.ndarray) -> None:
    for byte in range(len(level_set)):
        level_set[byte] = 255 * unseen_go_right
    for index in range(len(bins)):
        if (index > last_left) != unseen_go_right:
            code = int(bins[index, CODE])
            level_set[code >> 3] ^= 1 << (code & 7)
