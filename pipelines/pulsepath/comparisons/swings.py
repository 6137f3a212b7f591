"""Whether a change that nobody randomised stands out from the same change in ordinary weeks."""

import numpy as np
from scipy.special import ndtr, stdtr

LEAST_PAST_WEEKS = 3


def against_usual(
    z: np.ndarray, past_mean: np.ndarray, past_variance: np.ndarray, n_past: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each change in units of its usual spread, and a p-value that is small only if it is beyond chance as well.

    `z` is the change in standard errors of sampling, and the rest describe the same in the past. Sampling alone gives
    a variance of 1, which is known. Only the excess is estimated from the few past weeks, so only it widens the tails.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = np.maximum(past_variance, 1)
        score = (z - past_mean) / np.sqrt(variance * (1 + 1 / n_past))
        freedom = np.minimum((n_past - 1) * (variance / (variance - 1)) ** 2, 1e6)
    p_value = 2 * np.maximum(ndtr(-np.abs(z)), stdtr(freedom, -np.abs(score)))
    return score, np.where(score * z > 0, p_value, 1)
