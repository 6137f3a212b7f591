"""Where the explorer puts each screen.

Screens take fixed places, on a ring when few and on a staggered grid when many, so labels never collide. Which screen
takes which place is a quadratic assignment: busy steps should be short.
"""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment, quadratic_assignment
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from pulsepath.navigation.chain import normalise

MOST_ON_A_RING = 14
MOST_COLUMNS = 11
CELL_WIDTH, CELL_HEIGHT = 100, 96
TURNS = 12


def lay_out(counts: np.ndarray) -> np.ndarray:
    """Each state's x and y in pixels. `counts` runs from the start, on the left, to the exit, on the right."""
    n_screens = len(counts) - 2
    if n_screens <= MOST_ON_A_RING:
        angles = np.pi * (1 + (2 * np.arange(n_screens) + 1) / n_screens)
        places = np.c_[0.5 + 0.31 * np.cos(angles), 0.48 + 0.41 * np.sin(angles)]
        width, height = 760, 560
    else:
        columns = min(MOST_COLUMNS, math.ceil(math.sqrt(1.6 * n_screens)))
        rows = math.ceil(1.1 * n_screens / columns)
        row, column = np.divmod(np.arange(rows * columns), columns)
        places = np.c_[(column + row % 2 / 2 + 1.3) / (columns + 2.1), (row + 0.4) / rows]
        width, height = CELL_WIDTH * (columns + 2), CELL_HEIGHT * rows
    with threadpool_limits(1):  # threads make these small products many times dearer
        taken = _assign(normalise(counts)[1:-1, 1:-1], counts[0, 1:-1] / counts[0].sum(), places * [width, height])
    return (np.vstack([[0.03, 0.48], places[taken], [0.97, 0.48]]) * [width, height]).round().astype(int)


def _assign(steps: np.ndarray, entries: np.ndarray, places: np.ndarray) -> np.ndarray:
    n_screens = len(steps)
    pull = np.zeros((len(places), len(places)))
    pull[:n_screens, :n_screens] = (steps + steps.T) * (1 - np.eye(n_screens))
    distances = cdist(places, places)
    sketch = _sketch(pull[:n_screens, :n_screens])

    def cost(taken: np.ndarray) -> float:
        order = taken[:n_screens]
        return (pull * distances[np.ix_(taken, taken)]).sum() + 2 * entries @ places[order, 0]

    def refined(angle: float) -> np.ndarray:
        turned = np.zeros(len(places), dtype=complex)
        turned[:n_screens] = sketch * np.exp(1j * angle)
        _, nearest = linear_sum_assignment(np.c_[turned.real, turned.imag] @ places.T, maximize=True)
        start = 0.5 * np.eye(len(places))[nearest] + 0.5 / len(places)
        return quadratic_assignment(pull, distances, options={"P0": start, "rng": np.random.default_rng(0)}).col_ind

    return min(map(refined, np.linspace(0, 2 * np.pi, TURNS, endpoint=False)), key=cost)[:n_screens]


def _sketch(pull: np.ndarray) -> np.ndarray:
    """A first picture, as complex numbers, by classical scaling of the distances along strong links."""
    squares = shortest_path(1 / (pull + 1e-3), directed=False) ** 2
    centring = np.eye(len(pull)) - 1 / len(pull)
    axes = np.linalg.eigh(-centring @ squares @ centring)[1][:, ::-1]
    return axes[:, 0] + 1j * axes[:, min(1, len(pull) - 1)]
