"""Features as small integer codes. Code 0 means missing, and bins or levels count from 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pulsepath.survival.kernels import kernel, map_in_threads
from pulsepath.survival.outcomes import SurvivalInputError, refuse_rows

MISSING = 0


class BinnedFeatures(NamedTuple):
    """Training features, as the tree builder reads them."""

    codes: np.ndarray  # rows by features, so that one cache line serves all the features drawn in a node
    bin_means: np.ndarray  # features by codes: what stands for a numeric value in the association test
    n_codes: np.ndarray
    is_factor: np.ndarray
    has_missing: np.ndarray


@dataclass(frozen=True)
class Binning:
    """For each feature, the edges between its bins or, for a factor, its sorted levels."""

    keys: list[np.ndarray]
    is_factor: np.ndarray

    @property
    def n_codes(self) -> np.ndarray:
        return np.array([len(keys) for keys in self.keys]) + np.where(self.is_factor, 1, 2)

    def encode(self, table: Any, n_threads: int) -> np.ndarray:
        dtype = np.min_scalar_type(self.n_codes.max() - 1)

        def encode_column(feature: int) -> np.ndarray:
            keys, codes = self.keys[feature], np.zeros(len(table), dtype)
            if not self.is_factor[feature]:
                padded = np.full(1 << len(keys).bit_length(), np.inf)
                padded[: len(keys)] = keys
                _find_bins(_numbers(table, feature), padded, len(keys).bit_length(), codes)
            elif len(keys):
                present, labels = _labels(table, feature, as_text=keys.dtype.kind == "U")
                nearest = np.searchsorted(keys, labels).clip(max=len(keys) - 1)
                codes[present] = np.where(keys[nearest] == labels, nearest + 1, MISSING)
            return codes

        return np.array(list(map_in_threads(encode_column, range(len(self.keys)), n_threads))).T.copy()


def as_table(X: Any) -> Any:
    """A pandas data frame as it is, and anything else as an array."""
    if hasattr(X, "toarray"):
        raise SurvivalInputError("X is sparse: pass X.toarray()")
    if np.ma.isMaskedArray(X):
        X = np.where(np.ma.getmaskarray(X), np.nan, X.data)
    table = X if hasattr(X, "iloc") else np.asarray(X)
    if table.ndim != 2 or table.shape[1] == 0:
        raise SurvivalInputError(f"X must be rows by features, but has shape {table.shape}")
    return table


def bin_features(
    table: Any, categorical: Sequence[int | str] | None, max_bins: int, n_threads: int
) -> tuple[Binning, BinnedFeatures]:
    is_factor = _find_factors(table, categorical)

    def learn(feature: int) -> tuple[np.ndarray, np.ndarray]:
        if is_factor[feature]:
            return _commonest_levels(table, feature, max_bins), np.empty(0)
        return _edges_and_means(_numbers(table, feature), max_bins)

    keys, means = zip(*map_in_threads(learn, range(table.shape[1]), n_threads), strict=True)
    binning = Binning(list(keys), is_factor)
    bin_means = np.zeros((len(keys), binning.n_codes.max()))
    for row, feature_means in zip(bin_means, means, strict=True):
        row[1 : len(feature_means) + 1] = feature_means
    codes = binning.encode(table, n_threads)
    return binning, BinnedFeatures(codes, bin_means, binning.n_codes, is_factor, codes.min(axis=0) == MISSING)


def _find_factors(table: Any, categorical: Sequence[int | str] | None) -> np.ndarray:
    names = list(getattr(table, "columns", ()))
    is_factor = np.array([bool(names) and _holds_labels(_column(table, index)) for index in range(table.shape[1])])
    for column in () if categorical is None else categorical:
        if isinstance(column, str) and column in names:
            is_factor[names.index(column)] = True
        elif np.issubdtype(type(column), np.integer) and 0 <= int(column) < len(is_factor):
            is_factor[int(column)] = True
        else:
            raise SurvivalInputError(f"categorical_features lists {column!r}, which is no column name or position of X")
    return is_factor


def _holds_labels(column: Any) -> bool:
    """Judged by content, since a data frame's object column may as well hold numbers."""
    from pandas.api.types import infer_dtype

    return infer_dtype(column) in ("string", "categorical", "mixed", "mixed-integer")


def _edges_and_means(numbers: np.ndarray, max_bins: int) -> tuple[np.ndarray, np.ndarray]:
    ordered = np.sort(numbers)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    changes = (ordered[1:] != ordered[:-1]).nonzero()[0] + 1
    if not len(changes):
        return np.empty(0), np.empty(0)
    bounds = np.concatenate([[0], changes, [len(ordered)]])
    values, counts = ordered[bounds[:-1]], bounds[1:] - bounds[:-1]
    starts = np.arange(len(values))
    if len(values) > max_bins:
        # A very common value, such as zero, counts for one bin at most and leaves the others to the rest.
        weights = np.minimum(counts, len(ordered) // max_bins)
        quantiles = np.arange(max_bins) * weights.sum() / max_bins
        starts = (weights.cumsum() - weights)[:-1].searchsorted(quantiles)
        starts = starts[np.append(True, starts[1:] != starts[:-1])]
    below, above = values[starts[1:] - 1], values[starts[1:]]
    middle = below / 2 + above / 2
    scaled = values / max(-values[0], values[-1])  # the test ignores scale, and squares must not overflow
    means = np.add.reduceat(scaled * counts, starts) / np.add.reduceat(counts, starts)
    return np.where(middle < above, middle, below), means


def _commonest_levels(table: Any, feature: int, max_levels: int) -> np.ndarray:
    levels, counts = np.unique(_labels(table, feature)[1], return_counts=True)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:max_levels]])


def _labels(table: Any, feature: int, as_text: bool | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Which rows of a factor have a level, and those levels: all as text or all as numbers, so that 1 is 1.0."""
    import pandas as pd

    column = pd.Series(_column(table, feature))
    present = column.notna().to_numpy()
    labels = np.asarray(column[present].tolist())
    if as_text is None:
        as_text = labels.dtype.kind not in "biuf"
    return present, labels.astype(str) if as_text else _numbers(table, feature)[present]


def _numbers(table: Any, feature: int) -> np.ndarray:
    column = _column(table, feature)
    name = f"column {getattr(column, 'name', feature)!r} of X"
    if column.dtype.kind in "mMc":
        raise SurvivalInputError(f"{name} holds {column.dtype}: convert it to plain numbers")
    try:
        numbers = np.array(column.to_numpy(float, na_value=np.nan) if hasattr(column, "iloc") else column, dtype=float)
    except TypeError, ValueError:
        raise SurvivalInputError(f"{name} is not numeric: convert it, or list it in categorical_features") from None
    refuse_rows(np.isinf(numbers), f"{name} is infinite")
    return numbers


def _column(table: Any, feature: int) -> Any:
    return getattr(table, "iloc", table)[:, feature]


@kernel
def _find_bins(numbers: np.ndarray, edges: np.ndarray, n_bits: int, codes: np.ndarray) -> None:
    """Binary search without branches, which is why `edges` is padded to a power of two.

    Taking each step for all rows at once lets the processor overlap their loads.
    """
    bit = n_bits
    while bit:
        bit -= 1
        for row in range(len(numbers)):
            codes[row] += (edges[np.uint64(codes[row] + (1 << bit) - 1)] < numbers[row]) << bit
    for row in range(len(numbers)):
        codes[row] = MISSING if np.isnan(numbers[row]) else codes[row] + 1
