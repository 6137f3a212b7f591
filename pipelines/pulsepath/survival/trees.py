"""How fitted trees are laid out in plain arrays, and how a row finds its leaf."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pulsepath.survival.kernels import kernel, subroutine

# Columns of `nodes`. A node's right child follows its left. In a leaf, CHILD is the leaf's number within the tree.
FEATURE, KIND, CUT, CHILD = range(4)
# Kinds of node. A numeric split sends codes up to CUT left; for BY_LEVEL, CUT is a row of `level_sets`.
MISSING_LEFT, MISSING_RIGHT, BY_LEVEL, LEAF = range(4)
# Columns of `leaves`.
N_ROWS, N_AT_START, N_STEPS = range(3)
# Columns of `sizes`.
N_NODES, N_LEVEL_SETS, N_LEAVES = range(3)


class Trees(NamedTuple):
    """One or more trees, end to end.

    A leaf keeps a step for each time at which its own risk set changes, so memory follows rows, not nodes × times.
    """

    sizes: np.ndarray
    nodes: np.ndarray
    level_sets: np.ndarray  # a bit for each code: set if it goes right
    leaves: np.ndarray
    step_time: np.ndarray  # rank among the forest's event times, from 1
    step_events: np.ndarray
    step_change: np.ndarray  # in the number at risk, just after that time
    gains: np.ndarray  # trees by features: the summed split criterion

    @classmethod
    def join(cls, trees: Iterable[Trees]) -> Trees:
        """Appends each tree as it arrives, so that the forest is never in memory twice."""
        buffers = [bytearray() for _ in cls._fields]
        for tree in trees:
            for buffer, array in zip(buffers, tree, strict=True):
                buffer += array.data
        return cls(
            *(
                np.frombuffer(buffer, array.dtype).reshape(-1, *array.shape[1:])
                for buffer, array in zip(buffers, tree, strict=True)
            )
        )

    def starts(self) -> np.ndarray:
        """Where each tree's nodes, level sets and leaves begin."""
        return np.cumsum(self.sizes, axis=0, dtype=np.int64) - self.sizes

    def find_leaves(self, codes: np.ndarray, which: slice = slice(None)) -> np.ndarray:
        """Each row's leaf in each of `which` trees, numbered within the forest."""
        starts = self.starts()[which]
        found = np.empty((len(starts), len(codes)), np.uint32)
        _find_leaves(codes, starts, self.nodes, self.level_sets, np.empty(len(codes), np.uint32), found)
        return found


@subroutine
def goes_right(code: int, kind: int, cut: int, level_sets: np.ndarray) -> bool:
    if kind == BY_LEVEL:
        return (level_sets[cut, code >> 3] >> (code & 7)) & 1 == 1
    # With MISSING_RIGHT, code 0 wraps round to the largest number.
    return bool(np.uint32(code - kind) > np.uint32(cut - kind))


@kernel
def _find_leaves(
    codes: np.ndarray,
    starts: np.ndarray,
    all_nodes: np.ndarray,
    all_level_sets: np.ndarray,
    walking: np.ndarray,
    found: np.ndarray,
) -> None:
    """All rows go down a level together, without branching, so that the processor overlaps their loads."""
    for tree in range(len(starts)):
        nodes, level_sets = all_nodes[starts[tree, N_NODES] :], all_level_sets[starts[tree, N_LEVEL_SETS] :]
        position = found[tree]
        for row in range(len(codes)):
            walking[row], position[row] = row, 0
        n_walking = len(codes) if nodes[0, KIND] != LEAF else 0
        while n_walking:
            n_kept = 0
            for index in range(n_walking):
                row = walking[index]
                node = position[row]
                right = goes_right(codes[row, nodes[node, FEATURE]], nodes[node, KIND], nodes[node, CUT], level_sets)
                node = np.uint32(nodes[node, CHILD] + right)
                walking[np.uint64(n_kept)], position[row] = row, node
                n_kept += nodes[node, KIND] != LEAF
            n_walking = n_kept
        for row in range(len(codes)):
            position[row] = starts[tree, N_LEAVES] + nodes[position[row], CHILD]
