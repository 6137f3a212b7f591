"""The search for a good mixture and for its size.

EM from a random start tends to split a large cluster and miss a small one. So the mixture grows by the best split
of one cluster at a time, goes past the size wanted, and shrinks again by dropping the cluster that is missed least.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from pulsepath.config.navigation import ClusterSettings
from pulsepath.navigation import em
from pulsepath.navigation.regions import connected_groups, halve_by_screens
from pulsepath.navigation.sequences import Bags

OVERSHOOT = 2
TRIAL_STEPS = 12
SEARCH_STEPS = 30
TRAINING_SHARE = 0.75
LEAST_UNCONNECTED_SHARE = 0.01

Cost = Callable[[em.Fit], float]


def search(bags: Bags, settings: ClusterSettings, rng: np.random.Generator) -> np.ndarray:
    """The counts from which to run EM to its end."""
    soft = _Search(bags, settings, rng, hard=False)
    if settings.n_clusters == "auto":
        fit = soft.by_held_out() if settings.criterion == "held_out" else soft.by_bic(settings.max_clusters)
        return soft.part_unconnected(fit, settings.max_clusters).counts
    # Hard EM's own score would rather halve a large type than keep a small one, so it only makes up the number.
    fit = soft.part_unconnected(soft.by_bic(settings.n_clusters), settings.n_clusters)
    if fit.n_clusters < settings.n_clusters:
        fit = replace(soft, hard=settings.algorithm == "hard").to_size(fit, settings.n_clusters)
    return fit.counts


def bic(bags: Bags, fit: em.Fit) -> float:
    """Counts as parameters only the transitions that a cluster uses, since most pairs of screens have no link."""
    cells, clusters = np.nonzero(fit.counts >= 0.5)
    n_rows = len(np.unique(bags.cells[cells] // bags.n_states * fit.n_clusters + clusters))
    # One for a cluster's share. The others keep a few odd sessions, whose rows are nearly free, from being a cluster.
    n_parameters = len(cells) - n_rows + 4 * fit.n_clusters
    return float(n_parameters * np.log1p(bags.weights.sum()) - 2 * fit.log_likelihood)


@dataclass(frozen=True)
class _Search:
    bags: Bags
    settings: ClusterSettings
    rng: np.random.Generator
    hard: bool

    def by_bic(self, limit: int) -> em.Fit:
        return self._walk(self._single(self.bags), lambda fit: bic(self.bags, fit), limit)

    def by_held_out(self) -> em.Fit:
        weights = self.bags.weights
        copies = np.maximum(np.ceil(weights).astype(np.int64), 1)
        shares = self.rng.binomial(copies, TRAINING_SHARE) / copies
        training, held_out = self.bags.reweighted(weights * shares), self.bags.reweighted(weights * (1 - shares))
        margin = np.log1p(weights.sum())  # a larger mixture must win by more than noise
        return replace(self, bags=training)._walk(
            self._single(training),
            lambda fit: margin * fit.n_clusters - em.step(held_out, fit.counts, self.settings.smoothing).log_likelihood,
            self.settings.max_clusters,
        )

    def to_size(self, start: em.Fit, size: int) -> em.Fit:
        return self._walk(start, lambda fit: -fit.log_likelihood, size, exactly=True)

    def part_unconnected(self, fit: em.Fit, limit: int) -> em.Fit:
        """Makes separate clusters of sizeable groups of sessions that have no screen in common."""
        bags, smoothing = self.bags, self.settings.smoothing
        labels = em.scores(bags, fit.counts, smoothing).argmax(axis=1)
        groups = connected_groups(bags, labels)
        sizes = np.bincount(groups, bags.weights)
        seen, parted, n_clusters = set(), labels.copy(), fit.n_clusters
        for group in np.argsort(-sizes, kind="stable")[: (sizes >= LEAST_UNCONNECTED_SHARE * sizes.sum()).sum()]:
            cluster = labels[groups == group][0]
            if cluster in seen and n_clusters < limit:
                parted[groups == group] = n_clusters
                n_clusters += 1
            seen.add(cluster)
        return fit if n_clusters == fit.n_clusters else em.step(bags, bags.tally(np.eye(n_clusters)[parted]), smoothing)

    def _walk(self, fit: em.Fit, cost: Cost, limit: int, exactly: bool = False) -> em.Fit:
        best = {fit.n_clusters: (cost(fit), fit)}

        def chosen() -> int:
            allowed = [size for size in best if size <= limit]
            return max(allowed) if exactly else min(allowed, key=lambda size: best[size][0])

        def refine(counts: np.ndarray) -> em.Fit:
            fit = em.converge(self.bags, counts, self.settings.smoothing, self.hard, SEARCH_STEPS)
            if fit.n_clusters not in best or cost(fit) < best[fit.n_clusters][0]:
                best[fit.n_clusters] = cost(fit), fit
            return best[fit.n_clusters][1]

        while fit.n_clusters < chosen() + OVERSHOOT and (grown := self._split_one(fit)) is not None:
            fit = refine(grown)
        while fit.n_clusters > max(2, limit if exactly else chosen() - 1):
            fit = refine(self._drop_one(fit))
        return best[chosen()][1]

    def _single(self, bags: Bags) -> em.Fit:
        return em.step(bags, bags.tally(np.ones((len(bags.weights), 1))), self.settings.smoothing)

    def _split_one(self, fit: em.Fit) -> np.ndarray | None:
        smoothing = self.settings.smoothing
        labels = em.scores(self.bags, fit.counts, smoothing, self.hard).argmax(axis=1)
        splits = []
        for cluster in np.flatnonzero(np.bincount(labels[self.bags.weights > 0]) > 1):
            members = self.bags.reweighted(self.bags.weights * (labels == cluster))
            whole = self._single(members)
            shares = self.rng.dirichlet([2, 2], size=(self.settings.n_init, len(whole.counts)))
            for start in [*(whole.counts * shares), members.tally(np.eye(2)[halve_by_screens(members)])]:
                halves = em.converge(members, start, smoothing, self.hard, TRIAL_STEPS)
                splits.append((bic(members, halves) - bic(members, whole), cluster, halves.counts))
        if not splits:
            return None
        _, cluster, counts = min(splits, key=lambda split: split[0])
        return np.hstack([np.delete(fit.counts, cluster, axis=1), counts])

    def _drop_one(self, fit: em.Fit) -> np.ndarray:
        scores = em.scores(self.bags, fit.counts, self.settings.smoothing, self.hard)
        shares = np.exp(em.log_shares(self.bags, fit.counts))

        def log_likelihood_without(cluster: int) -> float:
            rest = np.delete(scores, cluster, axis=1)
            each = rest.max(axis=1) if self.hard else logsumexp(rest, axis=1) - np.log(np.delete(shares, cluster).sum())
            return float(each @ self.bags.weights)

        least_missed = max(range(fit.n_clusters), key=log_likelihood_without)
        return np.ascontiguousarray(np.delete(fit.counts, least_missed, axis=1))
