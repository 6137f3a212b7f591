"""A fitted mixture of chains: fitting it, classifying with it, and keeping its clusters' ids from fit to fit."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.optimize import linear_sum_assignment
from scipy.special import logsumexp, softmax

from pulsepath.config.navigation import NavigationSettings
from pulsepath.navigation import em
from pulsepath.navigation.search import search
from pulsepath.navigation.sequences import Bags, Walks, commonest_screens


@dataclass(frozen=True)
class Mixture:
    settings: NavigationSettings
    screens: pa.Array
    cells: np.ndarray
    counts: np.ndarray
    """Transition counts, `cells` by clusters."""

    @property
    def n_states(self) -> int:
        return len(self.screens) + 3

    @property
    def n_clusters(self) -> int:
        return self.counts.shape[1]

    def matrices(self) -> np.ndarray:
        """Transition counts, clusters by states by states."""
        dense = np.zeros((self.n_clusters, self.n_states**2))
        dense[:, self.cells] = self.counts.T
        return dense.reshape(-1, self.n_states, self.n_states)

    def classify(self, lists: pa.Array) -> np.ndarray:
        bags, rows, counts = self._align(lists)
        return _scores(bags, counts, self.settings).argmax(axis=1)[rows]

    def memberships(self, lists: pa.Array) -> np.ndarray:
        bags, rows, counts = self._align(lists)
        return softmax(_scores(bags, counts, self.settings), axis=1)[rows]

    def log_likelihoods(self, lists: pa.Array) -> np.ndarray:
        bags, rows, counts = self._align(lists)
        return logsumexp(em.scores(bags, counts, self.settings.clusters.smoothing), axis=1)[rows]

    def _align(self, lists: pa.Array) -> tuple[Bags, np.ndarray, np.ndarray]:
        walks = Walks.of(lists, self.screens, self.settings.collapse_repeats)
        bags, rows = Bags.of(walks, np.ones(len(lists)), also=self.cells)
        counts = np.zeros((len(bags.cells), self.n_clusters))
        counts[np.searchsorted(bags.cells, self.cells)] = self.counts
        return bags, rows, counts


def fit_mixture(
    lists: pa.Array, weights: np.ndarray, settings: NavigationSettings, seed: int | None, start: Mixture | None = None
) -> tuple[Mixture, np.ndarray]:
    """The mixture and each session's cluster. Clusters are ordered by size, or as in `start`; empty ones go."""
    clusters = settings.clusters
    hard = clusters.algorithm == "hard"
    screens = commonest_screens(lists, weights, settings.max_screens)
    bags, rows = Bags.of(Walks.of(lists, screens, settings.collapse_repeats), weights)
    if start is None:
        counts = search(bags.thinned(clusters.sample_size), clusters, np.random.default_rng(seed))
    else:
        # Carried over through the sessions, not the counts, since the named screens may have changed.
        memberships = start.memberships(lists.take(np.unique(rows, return_index=True)[1]))
        counts = bags.tally(np.eye(memberships.shape[1])[memberships.argmax(axis=1)] if hard else memberships)
    while True:
        counts = em.converge(bags, counts, clusters.smoothing, hard).counts
        labels = _scores(bags, counts, settings).argmax(axis=1)
        sizes = np.bincount(labels, bags.weights, counts.shape[1])
        if sizes.all():
            break
        counts = np.ascontiguousarray(counts[:, sizes > 0])
    order = np.argsort(-sizes, kind="stable") if start is None else np.arange(len(sizes))
    mixture = Mixture(settings, screens, bags.cells, np.ascontiguousarray(counts[:, order]))
    return mixture, np.argsort(order)[labels][rows]


def inherit_ids(n_clusters: int, labels: np.ndarray, earlier_ids: np.ndarray, next_id: int) -> np.ndarray:
    """An id for each cluster: that of the earlier cluster it overlaps most, one to one, or else a new one."""
    known, earlier = np.unique(earlier_ids, return_inverse=True)
    overlap = np.zeros((n_clusters, len(known)))
    np.add.at(overlap, (labels, earlier), 1)
    ids = np.full(len(overlap), -1)
    for cluster, match in zip(*linear_sum_assignment(overlap, maximize=True), strict=True):
        if overlap[cluster, match] > 0:
            ids[cluster] = known[match]
    unmatched = np.flatnonzero(ids < 0)
    ids[unmatched] = next_id + np.arange(len(unmatched))
    return ids


def _scores(bags: Bags, counts: np.ndarray, settings: NavigationSettings) -> np.ndarray:
    return em.scores(bags, counts, settings.clusters.smoothing, settings.clusters.algorithm == "hard")
