"""The three forests, as scikit-learn estimators."""

import json
import math
import zlib
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from pulsepath.survival import storage
from pulsepath.survival.binning import Binning, as_table, bin_features
from pulsepath.survival.builder import Limits, Rule, TreeBuilder
from pulsepath.survival.kernels import map_in_threads
from pulsepath.survival.metrics import concordance
from pulsepath.survival.nonparametric import RiskSets, rank_among
from pulsepath.survival.outcomes import (
    SurvivalInputError,
    as_entries,
    as_subjects,
    as_times,
    as_training_intervals,
    refuse_rows,
)
from pulsepath.survival.prediction import Forecast, Pieces, Predictor
from pulsepath.survival.sampling import Bags
from pulsepath.survival.trees import Trees

_NARROWED = ("nodes", "leaves", "step_time")


class SurvivalForest(BaseEstimator):
    """What the three forests share. Fit one of its subclasses.

    Parameters
    ----------
    n_estimators : the number of trees.
    max_features : features drawn in each node (mtry): a count, a share, "sqrt" (rounded up), "log2", or None for all.
    min_samples_leaf : the fewest rows in a leaf.
    min_samples_split : the fewest rows in a node that is split.
    max_depth : the most splits from root to leaf, or None for no limit.
    max_samples : the share of subjects that each tree draws, without replacement.
    max_bins : the most bins of a numeric feature, and the most levels of a factor (rarer ones count as missing).
    max_cuts : how many of a feature's cuts, drawn at random, are tried in a node; None for all.
    categorical_features : names or positions of factors, besides a data frame's text and category columns.
    n_jobs : threads; None is one and -1 is all. Results do not depend on it.
    random_state : the seed.

    Attributes
    ----------
    trees_ : the fitted trees, as plain arrays.
    unique_times_ : the distinct event times, at which alone the curves step.
    feature_importances_ : each feature's share of the summed split criterion.
    """

    _rule: ClassVar[Rule]

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_features: int | float | str | None = "sqrt",
        min_samples_leaf: int = 20,
        min_samples_split: int = 2,
        max_depth: int | None = None,
        max_samples: float = 0.632,
        max_bins: int = 255,
        max_cuts: int | None = None,
        categorical_features: Sequence[int | str] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.min_samples_split = min_samples_split
        self.max_depth = max_depth
        self.max_samples = max_samples
        self.max_bins = max_bins
        self.max_cuts = max_cuts
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, entry: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Fits rows that are at risk on (entry, time]. Rows of one subject share a label in `groups`."""
        table = as_table(X)
        limits = self._checked_limits(*table.shape)
        intervals, subjects = as_training_intervals(y, entry, len(table)), as_subjects(groups, len(table))
        if self._rule is Rule.FIXED_SCORES:
            refuse_rows(intervals.entry > 0, "use LTRCConditionalForest for delayed entry: entry is above 0")
        sets = RiskSets.of(intervals)
        binning, features = bin_features(table, self.categorical_features, self.max_bins, self._n_threads)
        seeds = check_random_state(self.random_state).randint(2**63, size=self.n_estimators, dtype=np.int64)
        builder = TreeBuilder(features, sets, subjects, self.max_samples, self._rule, limits)
        trees = Trees.join(map_in_threads(builder.grow, seeds, self._n_threads))
        validate_data(self, X, skip_check_array=True)
        self._adopt(binning, trees, sets.times, seeds, self._fingerprint_of(features.codes, subjects))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A risk score, higher for earlier events: the cumulative hazard summed over `unique_times_`."""
        return self._forecast(self._encode(X), (), whole=True).risk

    def predict_survival(self, X: Any, times: ArrayLike, entry: ArrayLike | None = None) -> np.ndarray:
        """S(t), rows by times. With `entry`, S(t)/S(entry): the chance of lasting beyond t, having lasted to entry."""
        return self._forecast(self._encode(X), times, entry).values

    def predict_median(self, X: Any, entry: ArrayLike | None = None) -> np.ndarray:
        """The first time at which survival (given `entry`) is at most a half; inf where it never is."""
        return self.predict_survival_and_median(X, (), entry)[1]

    def predict_survival_and_median(
        self, X: Any, times: ArrayLike, entry: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Both, for the cost of one."""
        forecast = self._forecast(self._encode(X), times, entry, whole=True)
        return forecast.values, np.r_[np.inf, self.unique_times_][forecast.median_rank]

    def predict_path_survival(self, X: Any, times: ArrayLike, entry: ArrayLike, groups: ArrayLike) -> np.ndarray:
        """Survival along covariate paths: subjects, in the sorted order of `groups`, by times.

        A row holds from its entry to the subject's next, and the last holds for ever. Curves are 1 at the first entry.
        """
        codes, ranks = self._encode(X), rank_among(self.unique_times_, as_times(times))
        entries, subjects = as_entries(entry, len(codes)), as_subjects(groups, len(codes))
        order = np.lexsort((entries, subjects))
        entries, subjects = entries[order], subjects[order].astype(np.int64)
        ends = np.full(len(codes), np.inf)
        ends[:-1] = np.where(subjects[1:] == subjects[:-1], entries[1:], np.inf)
        refuse_rows((ends == entries)[np.argsort(order)], "a path has one row at a time, but a subject's entry repeats")
        first = rank_among(self.unique_times_, entries)
        last = rank_among(self.unique_times_, ends).clip(max=ranks.max(initial=0))
        return self._predictor.forecast(Pieces(codes[order], first, last, subjects), ranks, self._n_threads).values

    def predict_oob_survival(
        self, X: Any, times: ArrayLike, entry: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> np.ndarray:
        """`predict_survival` for the training rows, each from the trees that left its subject out; NaN if none did."""
        codes, subjects, bags = self.recall_bags(X, groups)
        return self._forecast(codes, times, entry, left_out=lambda rows: bags.hold(subjects[rows])).values

    def predict_survival_function(self, X: Any, return_array: bool = False) -> np.ndarray:
        """As in scikit-survival: a step function a row or, with `return_array`, the values at `unique_times_`."""
        return self._step_functions(X, return_array, cumulative=False)

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> np.ndarray:
        """The same for the cumulative hazard."""
        return self._step_functions(X, return_array, cumulative=True)

    def score(self, X: Any, y: ArrayLike, entry: ArrayLike | None = None) -> float:
        """Harrell's concordance of `predict`."""
        return concordance(y, self.predict(X), entry)

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row falls in, rows by trees."""
        codes = self._encode(X)
        return self.trees_.find_leaves(codes).T

    def recall_bags(self, X: Any, groups: ArrayLike | None = None) -> tuple[np.ndarray, np.ndarray, Bags]:
        """Given the training rows again, their codes and subjects and each tree's bag, none of which is stored."""
        codes = self._encode(X)
        subjects = as_subjects(groups, len(codes))
        if self._fingerprint_of(codes, subjects) != self._fingerprint:
            raise SurvivalInputError("out-of-bag figures need the X, groups and max_samples that were fitted")
        return codes, subjects, Bags.draw(self._seeds, int(subjects.max()) + 1, self.max_samples)

    def to_bytes(self) -> bytes:
        """The fitted forest as an .npz file of plain arrays. It holds no group labels."""
        check_is_fitted(self)
        parameters = self.get_params()
        if not isinstance(self.random_state, Integral):
            parameters["random_state"] = None
        header = {
            "class": type(self).__name__,
            "parameters": parameters,
            "feature_names": getattr(self, "feature_names_in_", None),
            "fingerprint": self._fingerprint,
        }
        trees = self.trees_._asdict()
        return storage.pack(
            {
                "header": np.array(json.dumps(header, default=lambda array: array.tolist())),
                "times": self.unique_times_,
                "seeds": self._seeds,
                "is_factor": self._binning.is_factor,
                **{f"keys_{feature}": keys for feature, keys in enumerate(self._binning.keys)},
                **trees,
                **{name: storage.narrow(trees[name]) for name in _NARROWED},
            }
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> SurvivalForest:
        """The forest that `to_bytes` saved, whichever of the three it is."""
        arrays = storage.unpack(data)
        header = json.loads(arrays["header"].item())
        forest = _FORESTS[header["class"]](**header["parameters"])
        forest.n_features_in_ = len(arrays["is_factor"])
        if header["feature_names"]:
            forest.feature_names_in_ = np.array(header["feature_names"], dtype=object)
        arrays |= {name: arrays[name].astype(np.uint32, order="C") for name in _NARROWED}
        binning = Binning([arrays[f"keys_{feature}"] for feature in range(forest.n_features_in_)], arrays["is_factor"])
        trees = Trees(*(arrays[name] for name in Trees._fields))
        forest._adopt(binning, trees, arrays["times"], arrays["seeds"], header["fingerprint"])
        return forest

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.target_tags.required = True
        return tags

    @property
    def _n_threads(self) -> int:
        return effective_n_jobs(self.n_jobs)

    def _adopt(self, binning: Binning, trees: Trees, times: np.ndarray, seeds: np.ndarray, fingerprint: int) -> None:
        self._binning, self._seeds, self._fingerprint = binning, seeds, fingerprint
        self._predictor = Predictor(trees, len(times), average=self._rule is Rule.POISSON)
        self.trees_, self.unique_times_ = trees, times
        self.feature_importances_ = trees.gains.sum(axis=0) / (trees.gains.sum() or 1)

    def _fingerprint_of(self, codes: np.ndarray, subjects: np.ndarray) -> int:
        return zlib.crc32(subjects.data, zlib.crc32(codes.ravel().data, zlib.crc32(str(self.max_samples).encode())))

    def _checked_limits(self, n_rows: int, n_features: int) -> Limits:
        least = {"n_estimators": 1, "min_samples_leaf": 1, "min_samples_split": 2, "max_bins": 2}
        least |= {name: 1 for name in ("max_depth", "max_cuts") if getattr(self, name) is not None}
        for name, bound in least.items():
            value = getattr(self, name)
            if not (isinstance(value, Integral) and int(value) >= bound):
                raise SurvivalInputError(f"{name} must be a whole number, at least {bound}, not {value!r}")
        if self.max_bins > 65535:
            raise SurvivalInputError("max_bins must be at most 65535")
        if not (isinstance(self.max_samples, Real) and 0 < self.max_samples <= 1):
            raise SurvivalInputError(f"max_samples must be a share in (0, 1], not {self.max_samples!r}")
        min_leaf = int(self.min_samples_leaf)
        min_split = max(int(self.min_samples_split), 2 * min_leaf)
        n_drawn = _features_drawn(self.max_features, n_features)
        return Limits(n_drawn, min_leaf, min_split, int(self.max_depth or n_rows), int(self.max_cuts or n_rows))

    def _encode(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        table = as_table(X)
        try:
            validate_data(self, X if hasattr(X, "shape") else table, reset=False, skip_check_array=True)
        except ValueError as mismatch:
            raise SurvivalInputError(" ".join(str(mismatch).split())) from None
        return self._binning.encode(table, self._n_threads)

    def _forecast(
        self, codes: np.ndarray, times: ArrayLike, entry: ArrayLike | None = None, whole: bool = False, **options: Any
    ) -> Forecast:
        """A curve a row. Unless the `whole` of it is needed, it is followed only to the last of `times`."""
        ranks = rank_among(self.unique_times_, as_times(times))
        first = rank_among(self.unique_times_, as_entries(entry, len(codes)))
        last = np.full(len(codes), len(self.unique_times_) if whole else ranks.max(initial=0))
        pieces = Pieces(codes, first, last, np.arange(len(codes)))
        return self._predictor.forecast(pieces, ranks, self._n_threads, **options)

    def _step_functions(self, X: Any, return_array: bool, cumulative: bool) -> np.ndarray:
        codes = self._encode(X)
        if return_array:
            return self._forecast(codes, self.unique_times_, cumulative=cumulative).values
        from sksurv.functions import StepFunction

        # scikit-survival carries a function's first value backwards, and refuses times after its last.
        times = np.unique(np.r_[0, self.unique_times_, np.finfo(float).max])
        curves = self._forecast(codes, times, cumulative=cumulative).values
        return np.array([StepFunction(times, curve) for curve in curves], dtype=object)


class ConditionalSurvivalForest(SurvivalForest):
    """Conditional inference trees on log-rank scores computed once (CSF), for right-censored data.

    It predicts with one Kaplan-Meier curve, weighted by shared leaves. See `SurvivalForest` for the parameters.
    """

    _rule = Rule.FIXED_SCORES


class LTRCConditionalForest(SurvivalForest):
    """Conditional inference trees on scores computed afresh in each node (LTRC-CIF), allowing for delayed entry.

    It predicts with one Kaplan-Meier curve, weighted by shared leaves. See `SurvivalForest` for the parameters.
    """

    _rule = Rule.NODE_SCORES


class LTRCRelativeRiskForest(SurvivalForest):
    """Trees that maximise a Poisson likelihood against one baseline hazard (LTRC-RRF), allowing for delayed entry.

    It predicts with the mean of its leaves' Kaplan-Meier curves. Each tree conditions on entry, or follows a path,
    before the mean is taken. See `SurvivalForest` for the parameters.
    """

    _rule = Rule.POISSON


_FORESTS = {forest.__name__: forest for forest in SurvivalForest.__subclasses__()}


def _features_drawn(max_features: int | float | str | None, n_features: int) -> int:
    named = {"sqrt": math.ceil(math.sqrt(n_features)), "log2": max(1, int(math.log2(n_features))), None: n_features}
    if isinstance(max_features, str | None):
        if max_features in named:
            return named[max_features]
    elif isinstance(max_features, Integral):
        if 1 <= max_features <= n_features:
            return int(max_features)
    elif isinstance(max_features, Real) and 0 < max_features <= 1:
        return max(1, int(max_features * n_features))
    raise SurvivalInputError(
        f"max_features must be 1 to {n_features}, a share in (0, 1], 'sqrt', 'log2' or None, not {max_features!r}"
    )
