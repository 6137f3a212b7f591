"""Telling sessions apart by the part of the app that they keep to.

One chain can hold several such parts at almost no cost in likelihood, so EM alone does not separate them.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from pulsepath.navigation.sequences import Bags


def halve_by_screens(bags: Bags) -> np.ndarray:
    """0 or 1 for each row: the side on which its views fall, of the loosest cut through the graph of screens."""
    sources, targets = np.divmod(bags.cells, bags.n_states)
    links = np.zeros((bags.n_states, bags.n_states))
    links[sources, targets] = bags.weights @ bags.counts
    links = (links + links.T)[1:-1, 1:-1]
    viewed = np.flatnonzero(links.any(axis=1))
    if len(viewed) < 2:
        return np.zeros(len(bags.weights), dtype=int)
    links = links[np.ix_(viewed, viewed)]
    scale = (links.sum(axis=1) + 1) ** -0.5
    side = np.zeros(bags.n_states)
    side[1 + viewed] = scale * np.linalg.eigh(scale[:, None] * links * scale)[1][:, -2]
    return _two_means(bags.counts @ side[targets] / np.maximum(bags.counts.sum(axis=1) - 1, 1))


def connected_groups(bags: Bags, labels: np.ndarray) -> np.ndarray:
    """A group for each row, such that rows of one cluster that view a common screen share a group."""
    rows, columns = bags.counts.nonzero()
    screens = bags.cells[columns] // bags.n_states
    rows, screens = rows[screens > 0], screens[screens > 0]
    # The graph's nodes are the rows, then a copy of the screens for each cluster.
    n_nodes = len(labels) + (labels.max() + 1) * bags.n_states
    ends = rows, len(labels) + labels[rows] * bags.n_states + screens
    return connected_components(csr_array((np.ones(len(rows)), ends), (n_nodes, n_nodes)), directed=False)[1][
        : len(labels)
    ]


def _two_means(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    n_below = np.arange(1, len(values))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (n_below * n_below[::-1])
    return (values > ordered[between.argmax()]).astype(int)
