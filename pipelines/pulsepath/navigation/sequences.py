"""Sessions as numbers. State 0 is the start; then come the named screens, the pool of all others, and the exit."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

START, OTHER, EXIT = "(start)", "(other)", "(exit)"
_LOOKS_SPECIAL = re.compile(r"\\*\((start|other|exit)\)")

type Sessions = Iterable[Iterable[Any]] | pa.Array | pa.ChunkedArray


def state_names(screens: pa.Array) -> list[Any]:
    """A real screen named like a special state gets a backslash in front, so the two never merge."""
    names = [f"\\{s}" if _LOOKS_SPECIAL.fullmatch(str(s)) else s for s in screens.to_pylist()]
    return [START, *names, OTHER, EXIT]


def as_lists(sessions: Sessions) -> pa.Array:
    if isinstance(sessions, pa.ChunkedArray):
        sessions = sessions.combine_chunks()
    refusal = "Expected one or more sessions, each a sequence of screens of one type, with no missing value."
    try:
        lists = sessions if isinstance(sessions, pa.Array) else pa.array(list(sessions), from_pandas=True)
    except pa.ArrowInvalid, pa.ArrowTypeError:
        raise ValueError(refusal) from None
    if not isinstance(lists, pa.ListArray | pa.LargeListArray) or lists.null_count or lists.flatten().null_count:
        raise ValueError(refusal)
    return lists


def session_weights(lists: pa.Array, sample_weight: ArrayLike | None) -> np.ndarray:
    weights = np.ones(len(lists)) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (len(lists),) or not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise ValueError("Expected one finite, non-negative weight for each session, at least one of them positive.")
    return weights


def commonest_screens(lists: pa.Array, weights: np.ndarray, limit: int) -> pa.Array:
    views = pc.dictionary_encode(lists.flatten())
    if pa.types.is_null(views.type.value_type):
        raise ValueError("The sessions have no screens.")
    counts = np.bincount(views.indices, np.repeat(weights, pc.list_value_length(lists)))
    ranked = pa.table({"screen": views.dictionary, "n": counts}).sort_by([("n", "descending"), ("screen", "ascending")])
    return ranked["screen"].combine_chunks()[:limit]


@dataclass(frozen=True)
class Walks:
    """Every step of every session, start and exit included. Session i took steps `offsets[i]` to `offsets[i + 1]`."""

    sources: np.ndarray
    targets: np.ndarray
    offsets: np.ndarray
    n_states: int

    @classmethod
    def of(cls, lists: pa.Array, screens: pa.Array, collapse_repeats: bool) -> Walks:
        views = lists.flatten()
        n_states = len(screens) + 3
        ends = np.cumsum(pc.list_value_length(lists), dtype=np.int64)
        starts = np.r_[0, ends][:-1]
        known = pc.index_in(views.cast(screens.type), value_set=screens)
        states = known.fill_null(len(screens)).to_numpy() + 1
        if collapse_repeats and len(views):
            # Compared by name, since a step between two pooled screens is no repeat.
            kept = np.r_[True, pc.not_equal(views[1:], views[:-1])]
            kept[starts[starts < len(views)]] = True
            kept_before = np.r_[0, np.cumsum(kept)]
            states, starts, ends = states[kept], kept_before[starts], kept_before[ends]
        offsets = np.r_[0, ends + np.arange(1, len(ends) + 1)]
        return cls(np.insert(states, starts, 0), np.insert(states, ends, n_states - 1), offsets, n_states)

    @property
    def cells(self) -> np.ndarray:
        """Each step's place in the flattened transition matrix."""
        return self.sources.astype(np.int64) * self.n_states + self.targets

    def per_step(self, per_session: np.ndarray) -> np.ndarray:
        return np.repeat(per_session, np.diff(self.offsets))

    def count(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.cells, self.per_step(weights), self.n_states**2).reshape(self.n_states, -1)


@dataclass(frozen=True)
class Bags:
    """Distinct sessions by their transition counts, which is all that a first-order chain can see of them."""

    counts: csr_array
    """A row for each distinct session, a column for each of `cells`."""
    weights: np.ndarray
    cells: np.ndarray
    n_states: int

    @classmethod
    def of(cls, walks: Walks, weights: np.ndarray, also: np.ndarray | None = None) -> tuple[Bags, np.ndarray]:
        """Also returns each session's row. Rows are in an order that does not depend on the sessions' order."""
        steps = walks.cells
        used = np.zeros(walks.n_states**2, dtype=bool)
        used[steps] = True
        if also is not None:
            used[also] = True
        cells = np.flatnonzero(used)
        columns = (np.cumsum(used, dtype=np.int32) - 1)[steps]
        tokens = np.random.default_rng(0).integers(2**64, size=len(cells), dtype=np.uint64)
        fingerprints = np.add.reduceat(tokens[columns], walks.offsets[:-1])
        _, first, rows = np.unique(fingerprints, return_index=True, return_inverse=True)
        ones = np.ones(len(columns), dtype=np.float32)
        counts = csr_array((ones, columns, walks.offsets), shape=(len(weights), len(cells)))[first]
        counts.sum_duplicates()
        return cls(counts, np.bincount(rows, weights), cells, walks.n_states), rows

    def reweighted(self, weights: np.ndarray) -> Bags:
        kept = np.flatnonzero(weights)
        return Bags(self.counts[kept], weights[kept], self.cells, self.n_states)

    def thinned(self, size: int) -> Bags:
        """A systematic sample of `size` sessions, if there are more distinct ones than that."""
        if len(self.weights) <= size:
            return self
        ticks = np.round(np.cumsum(self.weights) * size / self.weights.sum())
        return self.reweighted(np.diff(ticks, prepend=0))

    def tally(self, memberships: np.ndarray) -> np.ndarray:
        """Transition counts, cells by clusters, given each row's share in each cluster."""
        return np.ascontiguousarray(self.counts.T @ (memberships * self.weights[:, None]))
