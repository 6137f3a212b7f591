"""The estimators as scikit-learn and scikit-survival users meet them."""

import io
import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.metrics import as_integrated_brier_score_scorer, concordance_index_censored
from sksurv.util import Surv

from pulsepath.survival import (
    ConditionalSurvivalForest,
    LTRCConditionalForest,
    SurvivalForest,
    SurvivalInputError,
    survival_target,
)

TIMES = [2, 10, 30]


@pytest.fixture
def frame(simulate):
    X, y, _ = simulate(400)
    table = pd.DataFrame(X, columns=list("abcde"))
    table["a"] = np.select([X[:, 0] < -0.5, X[:, 0] > 0.5], ["low", "high"], "middling")
    table["c"] = pd.Categorical(X[:, 2].round())
    table["d"] = pd.array(X[:, 3] > 0, "boolean")
    table["e"] = pd.array(X[:, 4].round(), "Int64")
    for index in range(5):
        table.iloc[index::17, index] = None
    return table, y


def test_a_seed_gives_the_same_forest_on_any_number_of_threads(Forest, frame):
    one, three, reseeded = (
        Forest(12, n_jobs=n_jobs, max_cuts=5, random_state=seed).fit(*frame)
        for n_jobs, seed in [(1, 0), (3, 0), (1, 1)]
    )
    assert_array_equal(one.predict_survival(frame[0], TIMES), three.predict_survival(frame[0], TIMES))
    assert one.to_bytes() == three.set_params(n_jobs=1).to_bytes()
    assert not np.array_equal(one.predict(frame[0]), reseeded.predict(frame[0]))


def test_saved_forests_are_plain_arrays_without_ids(Forest, frame):
    X, y = frame
    groups = [f"patient-{row // 2}" for row in range(len(X))]
    forest = Forest(np.int64(10), categorical_features=["e"], random_state=3).fit(X, y, groups=groups)
    saved = forest.to_bytes()
    loaded = SurvivalForest.from_bytes(saved)
    assert type(loaded) is Forest
    assert loaded.get_params() == forest.get_params()
    for copy in loaded, pickle.loads(pickle.dumps(forest)):
        assert_array_equal(copy.predict_survival(X, TIMES), forest.predict_survival(X, TIMES))
        assert_array_equal(
            copy.predict_oob_survival(X, 9, groups=groups), forest.predict_oob_survival(X, 9, groups=groups)
        )
    assert not any(
        "patient" in str(array.tolist()) for array in np.load(io.BytesIO(saved), allow_pickle=False).values()
    )
    flipped = saved[:300] + bytes([saved[300] ^ 1]) + saved[301:]
    for damaged in b"", saved[:-40], flipped, pickle.dumps(forest):
        with pytest.raises(SurvivalInputError, match="not a saved forest"):
            SurvivalForest.from_bytes(damaged)


def test_levels_are_matched_by_label_however_they_are_stored(Forest, frame):
    X, y = frame
    forest = Forest(10, random_state=0).fit(X, y)
    restored = X.assign(a=pd.Categorical(X.a, ["middling", "unused", "low", "high"]), c=X.c.astype("Int64"))
    assert_array_equal(forest.predict(restored[5:40]), forest.predict(X)[5:40])
    high, low = forest.predict(X.assign(a="high")), forest.predict(X.assign(a="low"))
    assert (high > low).mean() > 0.95


def test_numbers_are_numbers_however_they_are_stored(simulate):
    X, y, _ = simulate(300)
    X[::7, 0] = np.nan
    forest = ConditionalSurvivalForest(5, random_state=0)
    expected = forest.fit(X, y).predict(X)
    decimals = pd.DataFrame(X).map(lambda number: None if np.isnan(number) else Decimal(str(number)))
    masked = np.ma.array(np.nan_to_num(X), mask=np.isnan(X))
    for same in X.tolist(), np.asfortranarray(X), pd.DataFrame(X, dtype=object), decimals, masked, X * 2.0**1000:
        assert_array_equal(forest.fit(same, y).predict(same), expected)


def test_rare_values_keep_bins_beside_a_very_common_one():
    x = np.r_[np.zeros(9000), np.arange(1, 1001)][:, None]
    y = survival_target(np.ones(10_000), np.where(x[:, 0] > 617, 1, 9))
    stump = ConditionalSurvivalForest(1, max_samples=1, max_depth=1).fit(x, y)
    assert abs(stump.apply(x).sum() - 383) <= 3


def test_pipelines_and_searches(Forest, simulate):
    X, y, entry = simulate(400)
    y = Surv.from_arrays(y["event"], y["time"], "died", "days")
    pipeline = clone(make_pipeline(StandardScaler(), Forest(20, random_state=0)))
    pipeline.fit(X, y, **{f"{Forest.__name__.lower()}__entry": entry})
    assert pipeline.score(X, y) == pytest.approx(
        concordance_index_censored(y["died"], y["days"], pipeline.predict(X))[0]
    )
    assert pipeline.score(X, y) > 0.72
    functions = pipeline.predict_survival_function(X[:3])
    assert_array_equal(
        [f([0.5, 9, 999]) for f in functions], pipeline[1].predict_survival(pipeline[0].transform(X[:3]), [0.5, 9, 999])
    )
    scorer = as_integrated_brier_score_scorer(Forest(10, random_state=0), TIMES)
    capped = Surv.from_arrays(y["died"] & (y["days"] < 35), y["days"].clip(max=35))
    search = GridSearchCV(scorer, {"estimator__min_samples_leaf": [400, 15]}, cv=2, error_score="raise").fit(X, capped)
    assert search.best_params_ == {"estimator__min_samples_leaf": 15}


def test_the_smallest_inputs(Forest):
    forest = Forest(3).fit([[np.nan]], survival_target([True], [2]))
    assert forest.predict_survival([[1]], [1, 2]).tolist() == [[1, 0]]
    assert forest.predict_survival(np.empty((0, 1)), TIMES).shape == (0, 3)
    assert forest.predict_path_survival(np.empty((0, 1)), TIMES, [], []).shape == (0, 3)
    assert forest.feature_importances_.tolist() == [0]


GOOD = {"X": np.eye(3), "y": survival_target([1, 0, 1], [2, 3, 4])}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"entry": [0, 3, 5]}, "entry < time.* 2 of 3 rows, first at position 1"),
        ({"entry": [0, -1, 0]}, "entry is negative"),
        ({"entry": [0, np.nan, 0]}, "entry is missing"),
        ({"entry": [0, 0]}, "entry has 2 rows where 3"),
        ({"entry": np.zeros(3, "timedelta64[D]")}, "plain numbers"),
        ({"y": survival_target([0, 0, 0], [2, 3, 4])}, "no events"),
        ({"y": survival_target([1, 1, 1], [2, -3, 4])}, "time is negative"),
        ({"y": [2, 3, 4]}, "structured array"),
        ({"y": GOOD["y"][["time", "event"]]}, "first field"),
        ({"y": GOOD["y"][:2]}, "2 rows where 3"),
        ({"X": np.empty((0, 3)), "y": GOOD["y"][:0]}, "no rows"),
        ({"X": np.ones(3)}, "rows by features"),
        ({"X": np.full((3, 1), np.inf)}, "column 0 of X is infinite"),
        ({"X": [["a"], ["b"], ["c"]]}, "categorical_features"),
        ({"X": pd.DataFrame({"day": pd.date_range("2026", periods=3)})}, "column 'day'"),
        ({"groups": [1, 2]}, "groups has 2 rows"),
        ({"groups": ["a", None, "b"]}, "none missing"),
        ({"groups": [1, np.nan, 2]}, "groups is missing"),
    ],
)
def test_bad_data_is_named(change, message):
    with pytest.raises(SurvivalInputError, match=message):
        LTRCConditionalForest().fit(**GOOD | change)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_estimators", 0),
        ("min_samples_leaf", 0.5),
        ("max_depth", 0),
        ("max_cuts", 0),
        ("max_bins", 70_000),
        ("max_samples", 1.5),
        ("max_features", 4),
        ("max_features", "most"),
        ("categorical_features", ["nowhere"]),
    ],
)
def test_bad_settings_are_named(name, value):
    with pytest.raises(SurvivalInputError, match=name):
        LTRCConditionalForest(**{name: value}).fit(**GOOD)


def test_misuse_is_named(frame):
    X, y = frame
    forest = ConditionalSurvivalForest(2)
    with pytest.raises(NotFittedError):
        forest.predict(X)
    with pytest.raises(SurvivalInputError, match="LTRCConditionalForest"):
        forest.fit(**GOOD, entry=[0, 1, 0])
    with pytest.raises(SurvivalInputError, match="expecting 3 features"):
        forest.fit(**GOOD).predict(np.eye(2))
    with pytest.raises(SurvivalInputError, match="entry repeats"):
        forest.predict_path_survival(np.eye(3), TIMES, [0, 1, 1], [7, 7, 7])
    with pytest.raises(SurvivalInputError, match="same order"):
        forest.fit(X, y).predict(X[list("edcba")])


def test_a_new_process_neither_compiles_nor_imports_scikit_survival():
    ConditionalSurvivalForest(1).fit(**GOOD).predict(GOOD["X"])
    code = """
import sys
from numba.core.event import install_recorder
from pulsepath.survival import LTRCRelativeRiskForest, survival_target
with install_recorder("numba:compile") as compiled:
    LTRCRelativeRiskForest(2).fit([[1], [2]], survival_target([1, 1], [1, 2])).predict_survival([[1]], [1])
print(len(compiled.buffer), "sksurv" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["0", "False"]
