"""The tree builder that the three forests share."""

import threading
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from pulsepath.survival.association import centre, explained_by_factor, explained_by_number, log_p_value, rescore
from pulsepath.survival.binning import BinnedFeatures
from pulsepath.survival.cuts import Bins, best_cut, collect, tally_exposures, tally_scores
from pulsepath.survival.kernels import kernel, subroutine
from pulsepath.survival.leaves import Timeline
from pulsepath.survival.nonparametric import RiskSets
from pulsepath.survival.sampling import draw_below, draw_subjects
from pulsepath.survival.trees import BY_LEVEL, CHILD, CUT, FEATURE, KIND, LEAF, N_ROWS, Trees, goes_right

_NEGLIGIBLE = 1e-14  # a variance or gain this small is rounding error


class Rule(IntEnum):
    """How a node is split."""

    FIXED_SCORES = 0
    NODE_SCORES = 1
    POISSON = 2


class Limits(NamedTuple):
    n_drawn: int
    min_leaf: int
    min_split: int
    max_depth: int
    max_cuts: int


class TreeBuilder:
    """Holds what all trees of one fit read. `grow` may be called from several threads at once."""

    def __init__(
        self, features: BinnedFeatures, sets: RiskSets, subjects: np.ndarray, share: float, rule: Rule, limits: Limits
    ) -> None:
        self._features, self._subjects, self._share, self._rule, self._limits = features, subjects, share, rule, limits
        self._n_subjects, self._n_times = int(subjects.max()) + 1, len(sets.times)
        self._n_features = len(features.n_codes)
        self._level_bytes = (features.n_codes[features.is_factor].max(initial=1) + 7) // 8
        self._timeline = Timeline.of(sets)
        # Whatever the rule needs of a row fits in eight bytes, which move with the row as nodes are split.
        if rule is Rule.NODE_SCORES:
            spans = np.column_stack([sets.entry_rank, 2 * sets.exit_rank + sets.event])
            self._outcomes = spans.astype(np.uint32).view(np.float64).ravel()
        elif rule is Rule.POISSON:
            self._outcomes = np.where(sets.event, -1, 1) * sets.exposure()
        else:
            self._outcomes = sets.event - sets.exposure()
        self._per_thread = threading.local()

    def grow(self, seed: int) -> Trees:
        chosen, stream = draw_subjects(seed, self._n_subjects, self._share)
        rows = np.flatnonzero(chosen.take(self._subjects))
        outcomes = self._outcomes.take(rows)
        max_leaves = max(1, len(rows) // self._limits.min_leaf)
        nodes, leaves = np.empty((2 * max_leaves, 4), np.uint32), np.empty((max_leaves, 3), np.uint32)
        level_sets, gains = np.empty((max_leaves, self._level_bytes), np.uint8), np.zeros((1, self._n_features))
        leaf_of_row = np.zeros(len(self._subjects), np.uint32)
        sizes = _grow(
            *self._features,
            *self._limits,
            int(self._rule),
            self._n_times,
            stream,
            rows.astype(np.uint32),
            outcomes,
            outcomes.view(np.uint32).reshape(-1, 2),
            nodes,
            level_sets,
            leaves,
            leaf_of_row,
            gains[0],
            np.arange(self._n_features, dtype=np.uint32),
            *self._scratch(),
        )
        n_nodes, n_level_sets, n_leaves = sizes
        steps = self._timeline.summarise(leaf_of_row, leaves[:n_leaves])
        return Trees(np.array([sizes]), nodes[:n_nodes], level_sets[:n_level_sets], leaves[:n_leaves], *steps, gains)

    def _scratch(self) -> Iterable[np.ndarray]:
        """The last arguments of `_grow`, which a thread keeps from tree to tree."""
        buffers = vars(self._per_thread)
        if not buffers:
            n_rows, n_drawn = len(self._subjects), self._limits.n_drawn
            n_codes = (self._features.n_codes.max() + 63) & -64
            tallies = (n_drawn if self._rule is Rule.POISSON else 1, n_codes)
            buffers.update(
                pending=np.empty((n_rows // self._limits.min_leaf + 2, 5), np.int64),
                drawn=np.empty((n_drawn, n_rows), self._features.codes.dtype),
                evidence=np.empty((n_drawn, 2)),
                scores=np.empty(n_rows),
                spare_rows=np.empty(n_rows, np.uint32),
                counts=np.zeros(tallies, np.int64),
                sums=np.zeros(tallies),
                bin_codes=np.zeros(n_codes, np.int64),
                bin_counts=np.zeros(n_codes, np.int64),
                bin_sums=np.zeros(n_codes),
                bin_bounds=np.zeros(n_codes),
                time_counts=np.empty((self._n_times + 1, 2), np.int32),
                hazard=np.empty(self._n_times + 1),
            )
        return buffers.values()


@kernel
def _grow(
    codes: np.ndarray,
    bin_means: np.ndarray,
    n_codes: np.ndarray,
    is_factor: np.ndarray,
    has_missing: np.ndarray,
    n_drawn: int,
    min_leaf: int,
    min_split: int,
    max_depth: int,
    max_cuts: int,
    rule: int,
    n_times: int,
    stream: np.ndarray,
    rows: np.ndarray,
    outcomes: np.ndarray,
    spans: np.ndarray,
    nodes: np.ndarray,
    level_sets: np.ndarray,
    leaves: np.ndarray,
    leaf_of_row: np.ndarray,
    gains: np.ndarray,
    candidates: np.ndarray,
    pending: np.ndarray,
    drawn: np.ndarray,
    evidence: np.ndarray,
    scores: np.ndarray,
    spare_rows: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
    bin_codes: np.ndarray,
    bin_counts: np.ndarray,
    bin_sums: np.ndarray,
    bin_bounds: np.ndarray,
    time_counts: np.ndarray,
    hazard: np.ndarray,
) -> tuple[int, int, int]:
    """Grows one tree depth first, and returns its numbers of nodes, level sets and leaves."""
    poisson = rule == Rule.POISSON.value
    bins = Bins(bin_codes, bin_counts, bin_sums, bin_bounds)
    n_nodes, n_level_sets, n_leaves, n_pending = 1, 0, 0, 0
    node, start, stop, depth = 0, 0, len(rows), 0
    while True:
        kind, cut, chosen, gain = LEAF, 0, 0, _NEGLIGIBLE
        if stop - start >= min_split and depth < max_depth:
            responses, variance = outcomes[start:stop], 1.0
            if rule == Rule.NODE_SCORES.value:
                responses = scores[: stop - start]
                n_times = rescore(spans[start:stop], n_times, time_counts, hazard, responses)
            if not poisson:
                variance = centre(responses, scores)
                responses = scores[: stop - start]
            if variance > _NEGLIGIBLE:
                for slot in range(n_drawn):
                    other = slot + draw_below(stream, len(candidates) - slot)
                    candidates[slot], candidates[other] = candidates[other], candidates[slot]
                if poisson:
                    tally_exposures(codes, rows[start:stop], responses, candidates[:n_drawn], counts, sums)
                else:
                    _copy_codes(codes, rows[start:stop], candidates[:n_drawn], drawn)
                for slot in range(0 if poisson else n_drawn):
                    feature = candidates[slot]
                    if is_factor[feature]:
                        tally_scores(drawn[slot], responses, counts[0], sums[0])
                        n_bins = collect(counts[0], sums[0], n_codes[feature], not is_factor[feature], bins)
                        explained, freedom = explained_by_factor(bins.counts[:n_bins], bins.sums)
                    else:
                        explained, freedom = explained_by_number(
                            drawn[slot], bin_means[feature], has_missing[feature], responses
                        )
                    evidence[slot, 0], evidence[slot, 1] = explained / variance, freedom
                # The Poisson rule tries every feature drawn. The others take the most significant that can be cut.
                for attempt in range(n_drawn):
                    slot = attempt if poisson else _take_most_significant(evidence)
                    if slot < 0:
                        break
                    feature = candidates[slot]
                    if not poisson:
                        tally_scores(drawn[slot], responses, counts[0], sums[0])
                    n_bins = collect(
                        counts[slot * poisson], sums[slot * poisson], n_codes[feature], not is_factor[feature], bins
                    )
                    gain, new_kind, new_cut = best_cut(
                        bins,
                        n_bins,
                        is_factor[feature],
                        poisson,
                        min_leaf,
                        max_cuts,
                        stream,
                        gain,
                        level_sets[n_level_sets],
                    )
                    if new_kind != LEAF:
                        kind, cut, chosen = new_kind, new_cut, slot
                        if not poisson:
                            break
        if kind == BY_LEVEL:
            cut, n_level_sets = n_level_sets, n_level_sets + 1
        nodes[node, KIND], nodes[node, CUT] = kind, cut
        if kind != LEAF:
            nodes[node, FEATURE], nodes[node, CHILD] = candidates[chosen], n_nodes
            gains[candidates[chosen]] += gain
            if poisson:
                _copy_codes(codes, rows[start:stop], candidates[chosen : chosen + 1], drawn[chosen:])
            middle = start + _partition(
                drawn[chosen], kind, cut, level_sets, rows[start:stop], outcomes[start:stop], spare_rows, scores
            )
            right = pending[n_pending]
            right[0], right[1], right[2], right[3], right[4] = n_nodes + 1, middle, stop, depth + 1, n_times
            node, stop, depth, n_nodes, n_pending = n_nodes, middle, depth + 1, n_nodes + 2, n_pending + 1
            continue
        nodes[node, FEATURE], nodes[node, CHILD], leaves[n_leaves, N_ROWS] = 0, n_leaves, stop - start
        for row in rows[start:stop]:
            leaf_of_row[row] = n_leaves + 1
        n_leaves, n_pending = n_leaves + 1, n_pending - 1
        if n_pending < 0:
            return n_nodes, n_level_sets, n_leaves
        right = pending[n_pending]
        node, start, stop, depth, n_times = right[0], right[1], right[2], right[3], right[4]


@subroutine
def _copy_codes(codes: np.ndarray, rows: np.ndarray, features: np.ndarray, drawn: np.ndarray) -> None:
    """Gives `drawn` a row of the node's codes for each feature."""
    # A block's rows stay in the fastest cache from the first feature to the last.
    for start in range(0, len(rows), 256):
        block = rows[start : start + 256]
        for slot in range(len(features)):
            feature, copied = features[slot], drawn[slot, start:]
            for index in range(len(block)):
                copied[index] = codes[block[index], feature]


@subroutine
def _take_most_significant(evidence: np.ndarray) -> int:
    """Strikes out and returns the row of (statistic, degrees of freedom) with the least p-value; -1 if none."""
    best = -1
    for slot in range(len(evidence)):
        statistic, freedom = evidence[slot, 0], evidence[slot, 1]
        if freedom == 0:
            continue
        if best < 0:
            best = slot
        elif freedom == evidence[best, 1]:
            best = slot if statistic > evidence[best, 0] else best
        elif log_p_value(statistic, int(freedom)) < log_p_value(evidence[best, 0], int(evidence[best, 1])):
            best = slot
    evidence[best, 1] = 0
    return best


@subroutine
def _partition(
    codes: np.ndarray,
    kind: int,
    cut: int,
    level_sets: np.ndarray,
    rows: np.ndarray,
    outcomes: np.ndarray,
    spare_rows: np.ndarray,
    spare_outcomes: np.ndarray,
) -> int:
    """Moves the left child's rows to the front, in order, and returns their number.

    Each row is written to both sides and only one side advances, which avoids a branch that cannot be predicted.
    """
    n_right = 0
    for index in range(len(rows)):
        left, right = np.uint64(index - n_right), np.uint64(n_right)
        rows[left] = spare_rows[right] = rows[index]
        outcomes[left] = spare_outcomes[right] = outcomes[index]
        n_right += goes_right(codes[index], kind, cut, level_sets)
    n_left = len(rows) - n_right
    right_rows, right_outcomes = rows[n_left:], outcomes[n_left:]
    for index in range(n_right):
        right_rows[index], right_outcomes[index] = spare_rows[index], spare_outcomes[index]
    return n_left
