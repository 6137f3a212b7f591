"""The search for a good mixture and for its size.

EM from a random start tends to split a large cluster and miss a small one. So the mixture grows by the best split
of one cluster at a time, goes past the size wanted, and shrinks again by dropping the cluster that is missed least.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from pulsepath.config.navigation import ClusterSettings
from pulsepath.navigation import em
from pulsepath.navigation.sequences import Bags

OVERSHOOT = 2
TRIAL_STEPS = 12
SEARCH_STEPS = 30
TRAINING_SHARE = 0.75


def search(bags: Bags, settings: ClusterSettings, rng: np.random.Generator) -> np.ndarray:
    """The counts of the best soft mixture found."""
    automatic = settings.n_clusters == "auto"
    limit = settings.max_clusters if settings.n_clusters == "auto" else settings.n_clusters
    bags, cost = _criterion(bags, settings, rng)
    fit = em.step(bags, bags.tally(np.ones((len(bags.weights), 1))), settings.smoothing)
    best = {1: (cost(fit), fit)}

    def chosen() -> int:
        allowed = [size for size in best if size <= limit]
        return min(allowed, key=lambda size: best[size][0]) if automatic else max(allowed)

    def refine(counts: np.ndarray) -> em.Fit:
        fit = em.converge(bags, counts, settings.smoothing, max_steps=SEARCH_STEPS)
        best[fit.n_clusters] = min(best.get(fit.n_clusters, (np.inf, fit)), (cost(fit), fit), key=lambda pair: pair[0])
        return best[fit.n_clusters][1]

    while fit.n_clusters < chosen() + OVERSHOOT and (grown := _split_one(bags, fit, settings, rng)) is not None:
        fit = refine(grown)
    while fit.n_clusters > max(2, chosen() - automatic):
        fit = refine(_drop_one(bags, fit, settings.smoothing))
    return best[chosen()][1].counts


def bic(bags: Bags, fit: em.Fit) -> float:
    """Counts as parameters only the transitions that a cluster uses, since most pairs of screens have no link."""
    cells, clusters = np.nonzero(fit.counts >= 0.5)
    n_rows = len(np.unique(bags.cells[cells] // bags.n_states * fit.n_clusters + clusters))
    # One for a cluster's share, and one so that a split which explains nothing is never free.
    n_parameters = len(cells) - n_rows + 2 * fit.n_clusters
    return float(n_parameters * np.log1p(bags.weights.sum()) - 2 * fit.log_likelihood)


def _criterion(
    bags: Bags, settings: ClusterSettings, rng: np.random.Generator
) -> tuple[Bags, Callable[[em.Fit], float]]:
    """The sessions to fit, and the cost by which fits are compared."""
    if settings.n_clusters != "auto":
        return bags, lambda fit: -fit.log_likelihood
    copies = np.ceil(bags.weights).astype(np.int64)
    shares = rng.binomial(copies, TRAINING_SHARE) / np.maximum(copies, 1)
    if settings.criterion == "bic" or not shares.any():
        return bags, lambda fit: bic(bags, fit)
    held_out = bags.reweighted(bags.weights * (1 - shares))
    margin = np.log1p(held_out.weights.sum())  # a larger mixture must win by more than noise
    return bags.reweighted(bags.weights * shares), lambda fit: (
        margin * fit.n_clusters - em.step(held_out, fit.counts, settings.smoothing).log_likelihood
    )


def _split_one(bags: Bags, fit: em.Fit, settings: ClusterSettings, rng: np.random.Generator) -> np.ndarray | None:
    labels = em.log_joint(bags, fit.counts, settings.smoothing).argmax(axis=1)
    splits = []
    for cluster in np.flatnonzero(np.bincount(labels) > 1):
        members = bags.reweighted(bags.weights * (labels == cluster))
        whole = members.tally(np.ones((len(members.weights), 1)))
        unsplit = bic(members, em.step(members, whole, settings.smoothing))
        for _ in range(settings.n_init):
            start = whole * rng.dirichlet([2, 2], size=len(whole))
            halves = em.converge(members, start, settings.smoothing, max_steps=TRIAL_STEPS)
            splits.append((bic(members, halves) - unsplit, cluster, halves.counts))
    if not splits:
        return None
    _, cluster, counts = min(splits, key=lambda split: split[0])
    return np.hstack([np.delete(fit.counts, cluster, axis=1), counts])


def _drop_one(bags: Bags, fit: em.Fit, smoothing: float) -> np.ndarray:
    joint = em.log_joint(bags, fit.counts, smoothing)
    shares = np.exp(em.log_shares(bags, fit.counts))
    without = [
        np.average(logsumexp(np.delete(joint, k, axis=1), axis=1), weights=bags.weights)
        - np.log(np.delete(shares, k).sum())
        for k in range(fit.n_clusters)
    ]
    return np.ascontiguousarray(np.delete(fit.counts, np.argmax(without), axis=1))
