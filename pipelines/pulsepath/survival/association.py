"""The conditional inference test of a feature against log-rank scores, within one node."""

import math

import numpy as np

from pulsepath.survival.binning import MISSING
from pulsepath.survival.kernels import subroutine, summing_subroutine


@subroutine
def rescore(spans: np.ndarray, n_times: int, counts: np.ndarray, hazard: np.ndarray, scores: np.ndarray) -> int:
    """Log-rank scores from a node's own risk sets. Returns its number of event times.

    `spans` holds each row's entry rank and 2 * exit rank + event, among the parent's `n_times` event times. They are
    ranked again among this node's, so a node costs no more than its parent's size, however many times the data has.
    """
    for time in range(n_times + 1):
        counts[time, 0] = counts[time, 1] = 0
    for row in range(len(spans)):
        exit_rank = np.uint32(spans[row, 1] >> 1)
        counts[spans[row, 0], 0] += 1
        counts[exit_rank, 0] -= 1
        counts[exit_rank, 1] += spans[row, 1] & 1
    at_risk, rank, total = 0, 0, 0.0
    for time in range(n_times + 1):
        total += counts[time, 1] / (at_risk + (at_risk == 0))
        rank += counts[time, 1] > 0
        at_risk += counts[time, 0]
        hazard[time], counts[time, 0] = total, rank
    for row in range(len(spans)):
        entry_rank, exit_rank, event = spans[row, 0], np.uint32(spans[row, 1] >> 1), spans[row, 1] & 1
        scores[row] = event - (hazard[exit_rank] - hazard[entry_rank])
        spans[row, 0], spans[row, 1] = counts[entry_rank, 0], 2 * counts[exit_rank, 0] + event
    return rank


@summing_subroutine
def centre(scores: np.ndarray, centred: np.ndarray) -> float:
    """Subtracts the mean, and returns the sample variance."""
    total = squares = 0.0
    for row in range(len(scores)):
        total += scores[row]
    mean = total / len(scores)
    for row in range(len(scores)):
        centred[row] = scores[row] - mean
        squares += centred[row] * centred[row]
    return squares / (len(scores) - 1)


@summing_subroutine
def explained_by_number(
    codes: np.ndarray, bin_means: np.ndarray, has_missing: bool, centred: np.ndarray
) -> tuple[float, int]:
    """The scores' sum of squares that a numeric feature explains, and its degrees of freedom.

    Over the scores' variance this is (n − 1)·corr². Being missing is a second regressor, orthogonal to the first.
    """
    n_rows, first = len(centred), 0
    while first < n_rows - 1 and codes[first] == MISSING:
        first += 1
    origin = bin_means[codes[first]]  # measured from one of its own values, a constant sums to exactly zero
    sum_x = sum_xx = sum_xu = missing_u = 0.0
    n_missing = 0
    if has_missing:
        for row in range(n_rows):
            present = codes[row] != MISSING
            x = (bin_means[codes[row]] - origin) * present
            sum_x, sum_xx, sum_xu = sum_x + x, sum_xx + x * x, sum_xu + x * centred[row]
            n_missing += not present
            missing_u += centred[row] * (not present)
    else:
        for row in range(n_rows):
            x = bin_means[codes[row]] - origin
            sum_x, sum_xx, sum_xu = sum_x + x, sum_xx + x * x, sum_xu + x * centred[row]
    n_present = n_rows - n_missing
    explained, freedom = 0.0, 0
    if sum_xx > 0:
        covariation = sum_xu + sum_x * missing_u / n_present
        explained, freedom = covariation * covariation / (sum_xx - sum_x * sum_x / n_present), 1
    if n_missing and n_present:
        explained, freedom = explained + missing_u * missing_u * n_rows / n_missing / n_present, freedom + 1
    return explained, freedom


@subroutine
def explained_by_factor(counts: np.ndarray, sums: np.ndarray) -> tuple[float, int]:
    """The same for a factor, from each level's count and sum of centred scores."""
    explained = 0.0
    for level in range(len(counts)):
        explained += sums[level] * sums[level] / counts[level]
    return explained, len(counts) - 1


@subroutine
def log_p_value(statistic: float, freedom: int) -> float:
    """The log of the chi-squared upper tail, which still ranks features where the p-value itself would underflow."""
    half = statistic / 2
    shape, total, term, log_scale = 0.0, 0.0, 1.0, -half
    if freedom & 1:
        shape, term = 0.5, 2 * math.sqrt(half / math.pi)
        if half < 600:
            total = math.erfc(math.sqrt(half)) * math.exp(half)
        else:
            total = (1 - 0.5 / half + 0.75 / (half * half)) / math.sqrt(math.pi * half)
    for _ in range(freedom >> 1):
        total += term
        shape += 1
        term *= half / shape
        if total > 1e200:
            total, term, log_scale = 1.0, term / total, log_scale + math.log(total)
    return math.log(total) + log_scale
