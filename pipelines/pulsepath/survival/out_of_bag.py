"""Judging a forest on the subjects that each tree left out. Pass the X, y, entry and groups that it was fitted on."""

from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import clone

from pulsepath.survival.binning import as_table
from pulsepath.survival.forest import SurvivalForest
from pulsepath.survival.kernels import kernel, map_in_threads, subroutine
from pulsepath.survival.metrics import brier_score
from pulsepath.survival.nonparametric import RiskSets
from pulsepath.survival.outcomes import (
    Intervals,
    SurvivalInputError,
    as_subjects,
    as_training_intervals,
    survival_target,
)
from pulsepath.survival.trees import CHILD, CUT, FEATURE, KIND, LEAF, N_LEAVES, N_LEVEL_SETS, N_NODES, goes_right

_N_TIMES = 25
_NOTHING_LEFT_OUT = "no subject is out of bag: lower max_samples, or grow more trees"


def oob_error(
    forest: SurvivalForest, X: Any, y: ArrayLike, entry: ArrayLike | None = None, groups: ArrayLike | None = None
) -> float:
    """The mean out-of-bag Brier score, at evenly spaced times from the first event to the 95th percentile of events.

    Each row forecasts from its own entry with its covariates frozen, so no forecast sees its subject's future.
    """
    rows = as_training_intervals(y, entry, len(as_table(X)))
    event_times = rows.exit[rows.event]
    times = np.linspace(event_times.min(), np.quantile(event_times, 0.95), _N_TIMES)
    survival = forest.predict_oob_survival(X, times, entry, groups)
    judged = ~np.isnan(survival[:, 0])
    if not judged.any():
        raise SurvivalInputError(_NOTHING_LEFT_OUT)
    final = _final_rows(rows, as_subjects(groups, len(survival)))[judged]
    outcomes = survival_target(rows.event[final], rows.exit[final])
    entries = None if entry is None else rows.entry[judged]
    return float(np.nanmean(brier_score(outcomes, survival[judged], times, entries)))


def tune_max_features[Forest: SurvivalForest](
    forest: Forest, X: Any, y: ArrayLike, entry: ArrayLike | None = None, groups: ArrayLike | None = None
) -> tuple[Forest, dict[int, float]]:
    """Fits copies of `forest` with max_features 1, 2, 4, ... and all. Returns the best and every out-of-bag error."""
    n_features = as_table(X).shape[1]
    best, errors = forest, {}
    for count in sorted({n_features, *(1 << power for power in range(n_features.bit_length()))}):
        candidate = clone(forest).set_params(max_features=count).fit(X, y, entry, groups)
        errors[count] = oob_error(candidate, X, y, entry, groups)
        if errors[count] == min(errors.values()):
            best = candidate
    return best, errors


def permutation_importance(
    forest: SurvivalForest, X: Any, y: ArrayLike, entry: ArrayLike | None = None, groups: ArrayLike | None = None
) -> np.ndarray:
    """For each feature, how much shuffling it raises a tree's Poisson deviance per out-of-bag row, on average.

    A leaf's relative risk is (events + 1) / (exposure + 1) in the bag. A feature with no signal scores about 0.
    """
    codes, subjects, bags = forest.recall_bags(X, groups)
    sets = RiskSets.of(as_training_intervals(y, entry, len(codes)))
    events, exposure = sets.event.astype(float), sets.exposure()
    trees, starts = forest.trees_, forest.trees_.starts()

    def judge(index: int) -> np.ndarray:
        one_tree = slice(index, index + 1)
        in_bag = bags.hold(subjects, one_tree)[0]
        left_out = np.flatnonzero(~in_bag)
        if not len(left_out):
            raise SurvivalInputError(_NOTHING_LEFT_OUT)
        leaves = trees.find_leaves(codes[in_bag], one_tree)[0] - starts[index, N_LEAVES]
        risks = (np.bincount(leaves, events[in_bag]) + 1) / (np.bincount(leaves, exposure[in_bag]) + 1)
        donors = np.random.default_rng(bags.seeds[index]).permutation(left_out)
        rises = np.zeros(codes.shape[1])
        _shuffle_each_feature(
            codes,
            left_out,
            donors,
            events,
            exposure,
            trees.nodes[starts[index, N_NODES] :],
            trees.level_sets[starts[index, N_LEVEL_SETS] :],
            risks,
            np.log(risks),
            np.full(len(rises), -1),
            rises,
        )
        return 2 * rises / len(left_out)

    return np.mean(list(map_in_threads(judge, range(len(bags.seeds)), effective_n_jobs(forest.n_jobs))), axis=0)


def _final_rows(rows: Intervals, subjects: np.ndarray) -> np.ndarray:
    """For each row, the last of the consecutive intervals that carry it on.

    Where a subject's rows overlap, as landmarks on one clock do, each is an episode of its own.
    """
    order = np.lexsort((rows.entry, subjects))
    earlier, later = order[:-1], order[1:]
    same_subject = subjects[earlier] == subjects[later]
    overlapping = subjects[later][same_subject & (rows.entry[later] < rows.exit[earlier])]
    carried_on = same_subject & (rows.entry[later] == rows.exit[earlier]) & ~rows.event[earlier]
    ends = np.flatnonzero(np.r_[~carried_on | np.isin(subjects[later], overlapping), True])
    return order[ends[np.searchsorted(ends, np.argsort(order))]]


@kernel
def _shuffle_each_feature(
    codes: np.ndarray,
    rows: np.ndarray,
    donors: np.ndarray,
    events: np.ndarray,
    exposure: np.ndarray,
    nodes: np.ndarray,
    level_sets: np.ndarray,
    risks: np.ndarray,
    log_risks: np.ndarray,
    last_tried: np.ndarray,
    rises: np.ndarray,
) -> None:
    """Only features on a row's own path can move it, so only those take the donor's value, from where they diverge."""
    for index in range(len(rows)):
        row, node = rows[index], 0
        own, donated = codes[row], codes[donors[index]]
        leaf = _descend(nodes, level_sets, node, own, donated, len(own))
        while nodes[node, KIND] != LEAF:
            feature, kind, cut = nodes[node, FEATURE], nodes[node, KIND], nodes[node, CUT]
            right = goes_right(own[feature], kind, cut, level_sets)
            if right != goes_right(donated[feature], kind, cut, level_sets) and last_tried[feature] != row:
                last_tried[feature] = row
                other = _descend(nodes, level_sets, node, own, donated, np.int64(feature))
                rises[feature] += exposure[row] * (risks[other] - risks[leaf])
                rises[feature] -= events[row] * (log_risks[other] - log_risks[leaf])
            node = nodes[node, CHILD] + right


@subroutine
def _descend(
    nodes: np.ndarray, level_sets: np.ndarray, node: int, own: np.ndarray, donated: np.ndarray, swapped: int
) -> int:
    while nodes[node, KIND] != LEAF:
        feature = nodes[node, FEATURE]
        code = donated[feature] if feature == swapped else own[feature]
        node = nodes[node, CHILD] + goes_right(code, nodes[node, KIND], nodes[node, CUT], level_sets)
    return nodes[node, CHILD]
