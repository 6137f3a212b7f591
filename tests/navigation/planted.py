"""Synthetic sessions from known mixtures of chains."""

import numpy as np
import pyarrow as pa


def planted_mixture(n_clusters, n_sessions, seed, n_screens=12, min_length=1, mean_extra=10, concentration=0.15):
    """Sessions and their true clusters. All chains share the screens, and the largest is 8 times the smallest."""
    rng = np.random.default_rng(seed)
    chains = rng.dirichlet(np.full(n_screens, concentration), size=(n_clusters, n_screens + 1)).cumsum(axis=2)
    shares = np.geomspace(8, 1, n_clusters)
    truth = rng.choice(n_clusters, n_sessions, p=shares / shares.sum())
    offsets = np.r_[0, np.cumsum(min_length - 1 + rng.geometric(1 / (mean_extra + 1), n_sessions))]
    views = np.empty(offsets[-1], dtype=np.int32)
    active, states = np.arange(n_sessions), np.full(n_sessions, n_screens)
    for position in range(np.diff(offsets).max()):
        going = offsets[active] + position < offsets[active + 1]
        active, states = active[going], states[going]
        states = (chains[truth[active], states, :-1] < rng.random((len(active), 1))).sum(axis=1)
        views[offsets[active] + position] = states
    names = pa.array([f"screen_{i}" for i in range(n_screens)])
    return pa.ListArray.from_arrays(offsets.astype(np.int32), names.take(views)), truth
