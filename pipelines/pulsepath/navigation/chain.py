"""What follows from one matrix of transition counts, whose first state is the start and whose last is the exit."""

import numpy as np

DAMPING = 0.85


def normalise(counts: np.ndarray) -> np.ndarray:
    totals = counts.sum(axis=-1, keepdims=True)
    return np.divide(counts, totals, out=np.zeros(counts.shape), where=totals > 0)


def expected_steps(counts: np.ndarray) -> np.ndarray:
    """Steps from each state to the exit, the last one included; 0 for the exit and for states never visited."""
    return np.linalg.solve(np.eye(len(counts)) - normalise(counts), (counts.sum(axis=1) > 0).astype(float))


def pagerank(counts: np.ndarray) -> np.ndarray:
    """PageRank of the visited screens over the steps between screens; 0 for every other state."""
    visited = 1 + np.flatnonzero(counts[1:-1].sum(axis=1))
    links = normalise(counts[np.ix_(visited, visited)])
    # Normalising afterwards equals spreading a dead end's rank evenly.
    scores = np.linalg.solve(np.eye(len(visited)) - DAMPING * links.T, np.ones(len(visited)))
    ranks = np.zeros(len(counts))
    ranks[visited] = scores / scores.sum()
    return ranks
