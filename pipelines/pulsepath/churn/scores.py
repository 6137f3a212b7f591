"""How good probabilities of churn were, given what then happened."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

_BINS = 10


class Scores(NamedTuple):
    n_forecasts: int
    predicted_rate: float
    churn_rate: float
    brier: float
    auc: float | None
    calibration_error: float
    calibration: list[dict[str, float]]
    """For each tenth of the probability scale that has forecasts: `bin`, `n_forecasts` and both rates."""


def score(probability: np.ndarray, churned: np.ndarray) -> Scores:
    bins = np.minimum(probability * _BINS, _BINS - 1).astype(int)
    sizes, predicted, observed = (np.bincount(bins, weights) for weights in (None, probability, churned))
    calibration = [
        {"bin": int(b), "n_forecasts": int(n), "predicted_rate": predicted[b] / n, "churn_rate": observed[b] / n}
        for b, n in enumerate(sizes)
        if n
    ]
    return Scores(
        n_forecasts=len(churned),
        predicted_rate=float(probability.mean()),
        churn_rate=float(churned.mean()),
        brier=float(np.mean((probability - churned) ** 2)),
        auc=float(roc_auc_score(churned, probability)) if 0 < churned.mean() < 1 else None,
        calibration_error=float(np.abs(predicted - observed).sum() / len(churned)),
        calibration=calibration,
    )


def standard_error(values: np.ndarray, users: np.ndarray) -> float:
    """Of the mean, allowing for one user's rows being alike."""
    return float(np.linalg.norm(np.bincount(users, values - values.mean())) / len(values))


def rate_by_level(
    levels: np.ndarray, churned: np.ndarray, asked: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """The past churn rate at each asked level, a small whole number; the overall rate for one never seen."""
    size = max(levels.max(), asked.max(initial=0)) + 1
    weights = np.ones(len(levels)) if weights is None else weights / weights.mean()
    churners, everyone = np.bincount(levels, weights * churned, size), np.bincount(levels, weights, size)
    return ((churners + np.average(churned, weights=weights)) / (everyone + 1))[asked]
