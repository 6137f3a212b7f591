"""A ridge logistic regression on log-like scales: smooth where the forests step, and steady on few users."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

_INVERSE_PENALTY = 0.003
_FURTHEST = 5  # standard deviations; no single odd value decides a forecast


class Scale(NamedTuple):
    """Turns features into standardised terms: one for each, then one for the gaps of each that has them."""

    unit: np.ndarray
    """A feature counts linearly up to about this, and logarithmically beyond."""
    has_gaps: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def learn(cls, X: np.ndarray) -> tuple[Self, np.ndarray]:
        """With the terms of these rows."""
        unit, has_gaps = np.array([_unit(column) for column in np.ascontiguousarray(X.T)]), np.isnan(X).any(axis=0)
        terms = _terms(X, unit, has_gaps)
        spread = terms.std(axis=0)
        scale = cls(unit, has_gaps, terms.mean(axis=0), np.where(spread < 1e-9, np.inf, spread))
        return scale, scale._standardise(terms)

    def terms(self, X: np.ndarray) -> np.ndarray:
        return self._standardise(_terms(X, self.unit, self.has_gaps))

    def _standardise(self, terms: np.ndarray) -> np.ndarray:
        terms -= self.mean
        terms /= self.spread
        return terms.clip(-_FURTHEST, _FURTHEST, out=terms)


class Logistic(NamedTuple):
    scale: Scale
    weights: np.ndarray
    intercept: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, churned: np.ndarray) -> Self:
        scale, terms = Scale.learn(X)
        return cls(scale, *ridge_logistic(terms, churned, _INVERSE_PENALTY))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return expit(np.einsum("ij,j->i", self.scale.terms(X), self.weights) + self.intercept)

    def contributions(self, X: np.ndarray) -> np.ndarray:
        """Rows by features: what each value adds to the log odds, against the average row's."""
        by_value, by_gap = np.hsplit(self.scale.terms(X) * self.weights, [X.shape[1]])
        by_value[:, self.scale.has_gaps] += by_gap
        return by_value


def ridge_logistic(terms: np.ndarray, outcome: np.ndarray, prior_variance: float) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the intercept."""
    with threadpool_limits(1):  # BLAS adds up in another order with each thread count
        fitted = LogisticRegression(C=prior_variance, solver="newton-cholesky").fit(terms, outcome)
    return fitted.coef_[0], fitted.intercept_


def _unit(column: np.ndarray) -> float:
    sizes = np.abs(column)
    sizes = sizes.compress(sizes > 0)
    if not len(sizes):
        return 1.0
    return float(sizes.max() if (column < 0).any() else np.quantile(sizes, 0.05))


def _terms(X: np.ndarray, unit: np.ndarray, has_gaps: np.ndarray) -> np.ndarray:
    gaps = np.isnan(X)
    terms = np.column_stack([X, gaps[:, has_gaps]]).astype(float, copy=False)
    values = terms[:, : len(unit)]  # worked on in place, as fresh memory costs more than the arithmetic
    values[gaps] = 0
    values /= unit
    np.arcsinh(values, out=values)
    return terms
