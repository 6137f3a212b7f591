"""A ridge logistic regression on log-like scales: smooth where the forests step, and steady on few users."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

_INVERSE_PENALTY = 0.003
_FURTHEST = 5  # standard deviations; no single odd value decides a forecast


class Logistic(NamedTuple):
    unit: np.ndarray
    """A feature counts linearly up to about this, and logarithmically beyond."""
    has_gaps: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    weights: np.ndarray
    intercept: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, churned: np.ndarray) -> Self:
        unit, has_gaps = np.array([_unit(column) for column in X.T]), np.isnan(X).any(axis=0)
        terms = _terms(X, unit, has_gaps)
        mean, spread = terms.mean(axis=0), terms.std(axis=0)
        spread[spread < 1e-9] = np.inf
        with threadpool_limits(1):  # BLAS adds up in another order with each thread count
            fitted = LogisticRegression(C=_INVERSE_PENALTY, solver="newton-cholesky").fit(
                _standardised(terms, mean, spread), churned
            )
        return cls(unit, has_gaps, mean, spread, fitted.coef_[0], fitted.intercept_)

    def predict(self, X: np.ndarray) -> np.ndarray:
        terms = _standardised(_terms(X, self.unit, self.has_gaps), self.mean, self.spread)
        return expit(np.einsum("ij,j->i", terms, self.weights) + self.intercept)


def _unit(column: np.ndarray) -> float:
    sizes = np.abs(column[np.abs(column) > 0])
    if not len(sizes):
        return 1.0
    return float(sizes.max() if (column < 0).any() else np.quantile(sizes, 0.05))


def _terms(X: np.ndarray, unit: np.ndarray, has_gaps: np.ndarray) -> np.ndarray:
    return np.column_stack([np.arcsinh(np.nan_to_num(X) / unit), np.isnan(X[:, has_gaps])])


def _standardised(terms: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return ((terms - mean) / spread).clip(-_FURTHEST, _FURTHEST)
