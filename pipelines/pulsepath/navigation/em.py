"""Expectation-maximisation for a mixture of chains, in logs. A model is its transition counts, cells by clusters."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from pulsepath.navigation.sequences import Bags

TOLERANCE = 1e-4
"""Soft EM has converged when the log-likelihood of the average session gains less than this."""

NEGLIGIBLE = -20.0
"""A cluster this many nats behind a session's best takes no share of it."""


@dataclass(frozen=True)
class Fit:
    counts: np.ndarray
    log_likelihood: float

    @property
    def n_clusters(self) -> int:
        return self.counts.shape[1]


def cluster_sizes(counts: np.ndarray, cells: np.ndarray, n_states: int) -> np.ndarray:
    return counts[cells < n_states].sum(axis=0)


def log_shares(bags: Bags, counts: np.ndarray) -> np.ndarray:
    sizes = cluster_sizes(counts, bags.cells, bags.n_states) + 1e-9
    return np.log(sizes / sizes.sum())


def scores(bags: Bags, counts: np.ndarray, smoothing: float, hard: bool = False) -> np.ndarray:
    """Rows by clusters: the logs by which sessions are assigned."""
    chains, priors = _parameters(bags, counts, smoothing, hard)
    return bags.counts @ chains + priors


def step(bags: Bags, counts: np.ndarray, smoothing: float, hard: bool = False) -> Fit:
    """The next counts, with the log-likelihood of the given ones."""
    rows = bags.counts
    chains, priors = _parameters(bags, counts, smoothing, hard)
    return Fit(*_sweep(rows.indptr, rows.indices, rows.data, bags.weights, chains, priors, hard))


def converge(bags: Bags, counts: np.ndarray, smoothing: float, hard: bool = False, max_steps: int = 200) -> Fit:
    fit = Fit(counts, -np.inf)
    enough = TOLERANCE * bags.weights.sum()
    for _ in range(max_steps):
        last, fit = fit, step(bags, fit.counts, smoothing, hard)
        if np.array_equal(fit.counts, last.counts) if hard else abs(fit.log_likelihood - last.log_likelihood) < enough:
            break
    return fit


def _parameters(bags: Bags, counts: np.ndarray, smoothing: float, hard: bool) -> tuple[np.ndarray, np.ndarray]:
    """Hard assignment goes by the chains alone, whatever the clusters' sizes."""
    chains = _log_chains(counts, bags.cells // bags.n_states, bags.n_states, smoothing)
    return chains, np.zeros(counts.shape[1]) if hard else log_shares(bags, counts)


@njit(cache=True, nogil=True)
def _log_chains(counts: np.ndarray, sources: np.ndarray, n_states: int, smoothing: float) -> np.ndarray:
    """Each cluster's log-probability of each cell, shrunk towards the chain of all clusters together."""
    n_cells, n_clusters = counts.shape
    visits = np.zeros((n_states, n_clusters))
    all_visits = np.zeros(n_states)
    all_counts = np.zeros(n_cells)
    for cell in range(n_cells):
        for k in range(n_clusters):
            visits[sources[cell], k] += counts[cell, k]
            all_counts[cell] += counts[cell, k]
        all_visits[sources[cell]] += all_counts[cell]
    chains = np.empty((n_cells, n_clusters))
    for cell in range(n_cells):
        pooled = (all_counts[cell] + 1 / (n_states - 1)) / (all_visits[sources[cell]] + 1)
        for k in range(n_clusters):
            chains[cell, k] = np.log((counts[cell, k] + smoothing * pooled) / (visits[sources[cell], k] + smoothing))
    return chains


@njit(cache=True, nogil=True)
def _sweep(
    offsets: np.ndarray,
    cells: np.ndarray,
    repeats: np.ndarray,
    weights: np.ndarray,
    chains: np.ndarray,
    priors: np.ndarray,
    hard: bool,
) -> tuple[np.ndarray, float]:
    n_clusters = len(priors)
    counts = np.zeros(chains.shape)
    scores = np.empty(n_clusters)
    log_likelihood = 0.0
    for row in range(len(weights)):
        best, top = 0, -np.inf
        for k in range(n_clusters):
            score = priors[k]
            for i in range(offsets[row], offsets[row + 1]):
                score += repeats[i] * chains[cells[i], k]
            scores[k] = score
            if score > top:
                best, top = k, score
        total = 0.0
        for k in range(n_clusters):
            behind = scores[k] - top
            scores[k] = 1.0 if k == best else 0.0 if hard or behind < NEGLIGIBLE else np.exp(behind)
            total += scores[k]
        log_likelihood += weights[row] * (top if hard else top + np.log(total))
        for k in range(n_clusters):
            if scores[k] > 0:
                share = weights[row] * scores[k] / total
                for i in range(offsets[row], offsets[row + 1]):
                    counts[cells[i], k] += share * repeats[i]
    return counts, log_likelihood
