"""Estimators in scikit-learn's manner.

`X` is a collection of sessions, each a sequence of screens: lists of text or integers, the rows of an array, or an
Arrow list array. Matrices run over `states_`: `(start)`, the screens from most to least viewed, `(other)`, `(exit)`.
"""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from pulsepath.config.navigation import ClusterSettings, NavigationSettings
from pulsepath.navigation import chain, em
from pulsepath.navigation.mixture import Mixture, fit_mixture
from pulsepath.navigation.sequences import Sessions, Walks, as_lists, commonest_screens, session_weights, state_names


class MarkovChain(BaseEstimator):
    """A first-order chain whose probabilities are row-normalised counts.

    Screens past the `max_screens` most viewed are pooled. Fitting sets `states_`, `counts_`, `transition_matrix_`,
    and for each state `expected_steps_` to the exit and `pagerank_`.
    """

    def __init__(self, *, collapse_repeats: bool = False, max_screens: int = 200) -> None:
        self.collapse_repeats = collapse_repeats
        self.max_screens = max_screens

    def fit(self, X: Sessions, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        settings = NavigationSettings(**self.get_params())
        lists = as_lists(X)
        weights = session_weights(lists, sample_weight)
        self._screens = commonest_screens(lists, weights, settings.max_screens)
        self.states_ = state_names(self._screens)
        self.counts_ = Walks.of(lists, self._screens, settings.collapse_repeats).count(weights)
        self.transition_matrix_ = chain.normalise(self.counts_)
        self.expected_steps_ = chain.expected_steps(self.counts_)
        self.pagerank_ = chain.pagerank(self.counts_)
        return self

    def score_samples(self, X: Sessions) -> np.ndarray:
        """Each session's log-likelihood; minus infinity if it takes a step that was never seen."""
        check_is_fitted(self)
        walks = Walks.of(as_lists(X), self._screens, self.collapse_repeats)
        with np.errstate(divide="ignore"):
            return np.add.reduceat(np.log(self.transition_matrix_[walks.sources, walks.targets]), walks.offsets[:-1])

    def score(self, X: Sessions, y: None = None) -> float:
        return float(self.score_samples(X).mean())


class MarkovMixture(ClusterMixin, BaseEstimator):
    """Sorts sessions into types, each a first-order chain.

    The parameters are the `[navigation]` and `[navigation.clusters]` settings of the same names. The search looks at
    `sample_size` sessions, and EM then runs on them all. With `warm_start`, a further `fit` skips the search and
    starts from the present clusters.

    Fitting sets `labels_`, `n_clusters_` (less than asked for if a cluster wins no session), `weights_` (the
    clusters' shares), `states_`, and the unsmoothed `transition_matrices_`.
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = "auto",
        *,
        max_clusters: int = 10,
        criterion: Literal["bic", "held_out"] = "bic",
        algorithm: Literal["hard", "soft"] = "hard",
        n_init: int = 3,
        smoothing: float = 1.0,
        sample_size: int = 20_000,
        collapse_repeats: bool = False,
        max_screens: int = 200,
        warm_start: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.criterion = criterion
        self.algorithm = algorithm
        self.n_init = n_init
        self.smoothing = smoothing
        self.sample_size = sample_size
        self.collapse_repeats = collapse_repeats
        self.max_screens = max_screens
        self.warm_start = warm_start
        self.random_state = random_state

    def fit(self, X: Sessions, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        clusters = ClusterSettings(**{name: getattr(self, name) for name in ClusterSettings.model_fields})
        settings = NavigationSettings(
            clusters=clusters, collapse_repeats=self.collapse_repeats, max_screens=self.max_screens
        )
        lists = as_lists(X)
        start = getattr(self, "_mixture", None) if self.warm_start else None
        mixture, self.labels_ = fit_mixture(
            lists, session_weights(lists, sample_weight), settings, self.random_state, start
        )
        self._mixture = mixture
        self.n_clusters_ = mixture.n_clusters
        self.weights_ = chain.normalise(em.cluster_sizes(mixture.counts, mixture.cells, mixture.n_states))
        self.states_ = state_names(mixture.screens)
        self.transition_matrices_ = chain.normalise(mixture.matrices())
        return self

    def predict(self, X: Sessions) -> np.ndarray:
        """Each session's cluster. Screens that the fit never saw count as `(other)`."""
        return self._fitted().classify(as_lists(X))

    def predict_proba(self, X: Sessions) -> np.ndarray:
        """Sessions by clusters. After hard EM, the clusters are taken as equally likely beforehand."""
        return self._fitted().memberships(as_lists(X))

    def score_samples(self, X: Sessions) -> np.ndarray:
        """Each session's log-likelihood under the smoothed mixture."""
        return self._fitted().log_likelihoods(as_lists(X))

    def score(self, X: Sessions, y: None = None) -> float:
        return float(self.score_samples(X).mean())

    def _fitted(self) -> Mixture:
        check_is_fitted(self)
        return self._mixture
