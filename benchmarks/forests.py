"""The survival forests beside ranger, partykit and scikit-survival, on synthetic data.

Run as `python -m benchmarks.forests [2000] [10000] [50000] [1000000] [fits] [threads] [memory] [compile]`.
A number is a comparison at that many rows, which needs Rscript with ranger, partykit and coin.
`fits` times fitting alone, at every size, and needs only ranger.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import measure, measure_python
from pulsepath.survival import (
    ConditionalSurvivalForest,
    LTRCConditionalForest,
    LTRCRelativeRiskForest,
    concordance,
    survival_target,
)

FORESTS = {"CSF": ConditionalSurvivalForest, "CIF": LTRCConditionalForest, "RRF": LTRCRelativeRiskForest}
SETTINGS = {"max_features": 6, "min_samples_leaf": 20, "random_state": 1}
DAYS = np.arange(1, 251)
N_TEST_ROWS = 4000
# Slow peers grow fewer than 100 trees, and sit out the sizes that they cannot finish in a minute or so.
PEER_TREES = {
    2_000: {"ranger": 100, "ranger-early-stop": 100, "partykit": 100, "scikit-survival": 100},
    10_000: {"ranger": 100, "ranger-early-stop": 100, "partykit": 20, "scikit-survival": 20},
    50_000: {"ranger": 100, "ranger-early-stop": 100},
    1_000_000: {"ranger": 5, "ranger-early-stop": 5},
}
FIT_TREES = {2_000: (100, 100), 10_000: (100, 100), 50_000: (100, 20), 1_000_000: (100, 3)}  # ours, and ranger's


class Result(NamedTuple):
    fit_seconds: float
    predict_seconds: float
    leaves: float
    lifetime: np.ndarray


def simulate(n_rows, seed=0):
    """30 features, of which six act (one through a U shape, two through an interaction); whole days; 40% censored."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 30))
    log_hazard = 0.8 * X[:, 0] - 0.6 * X[:, 1] + 0.5 * X[:, 2] * (X[:, 3] > 0) + 0.4 * abs(X[:, 4]) + 0.3 * X[:, 5]
    lifetime, follow_up = np.ceil(rng.exponential(150 * np.exp(-log_hazard))), rng.choice(DAYS, n_rows)
    return X, survival_target(lifetime <= follow_up, np.minimum(lifetime, follow_up))


def timed(work, *arguments, clock=time.process_time, **options):
    started = clock()
    result = work(*arguments, **options)
    return result, clock() - started


def run_estimator(forest, train, test):
    _, fit_seconds = timed(forest.fit, *train)
    curves, predict_seconds = timed(forest.predict_survival_function, test[0], return_array=True)
    lifetime = np.c_[np.ones(len(curves)), curves][:, np.searchsorted(forest.unique_times_, DAYS, "right")].sum(axis=1)
    if hasattr(forest, "trees_"):
        n_leaves = len(forest.trees_.leaves)
    else:
        n_leaves = sum(tree.tree_.n_leaves for tree in forest.estimators_)
    return Result(fit_seconds, predict_seconds, n_leaves / forest.n_estimators, lifetime)


def run_peer(peer, n_trees, train, test):
    if peer == "scikit-survival":
        from sksurv.ensemble import RandomSurvivalForest

        return run_estimator(RandomSurvivalForest(n_trees, **SETTINGS), train, test)
    with tempfile.TemporaryDirectory() as folder:
        for name, (X, y) in {"train": train, "test": test}.items():
            np.c_[X, y["time"], y["event"]].tofile(f"{folder}/{name}.bin")
        printed = measure(["Rscript", Path(__file__).with_suffix(".R"), peer, n_trees, folder]).output
        return Result(*map(float, printed.split()[-3:]), np.fromfile(f"{folder}/lifetime.bin"))


def compare(n_rows):
    """Fitting is set against our 100 trees, binning included; prediction and C against as many trees as the peer's."""
    train, test = simulate(n_rows), simulate(N_TEST_ROWS, seed=1)
    print(f"{n_rows:,} rows, {1 - train[1]['event'].mean():.0%} censored; CPU time on one thread")

    def describe(name, n_trees, result):
        print(
            f"  {name}, {n_trees} × {result.leaves:,.0f} leaves: fit {result.fit_seconds / n_trees * 1e3:,.2f} ms"
            f" a tree, predict {result.predict_seconds:.3f} s, C {concordance(test[1], -result.lifetime):.4f}",
            flush=True,
        )

    ours = {}
    for n_trees in sorted({100, *PEER_TREES[n_rows].values()}):
        for name, forest in FORESTS.items():
            ours[name, n_trees] = run_estimator(forest(n_trees, **SETTINGS), train, test)
            describe(name, n_trees, ours[name, n_trees])
    for peer, n_trees in PEER_TREES[n_rows].items():
        theirs = run_peer(peer, n_trees, train, test)
        describe(peer, n_trees, theirs)
        for name in FORESTS:
            fit_ratio = (theirs.fit_seconds / n_trees) / (ours[name, 100].fit_seconds / 100)
            predict_ratio = theirs.predict_seconds / ours[name, n_trees].predict_seconds
            print(f"    {name} fits {fit_ratio:.1f} and predicts {predict_ratio:.1f} times as fast")


def fits():
    """The median of three ratios of CPU time a tree, binning included."""
    for n_rows, (n_trees, n_ranger_trees) in FIT_TREES.items():
        train, test, rounds = simulate(n_rows), simulate(10, seed=1), []
        for turn in range(3):
            if not turn or n_rows < 1_000_000:
                ranger = run_peer("ranger", n_ranger_trees, train, test).fit_seconds / n_ranger_trees
            ours = [timed(forest(n_trees, **SETTINGS).fit, *train)[1] / n_trees for forest in FORESTS.values()]
            rounds.append([ranger, *ours])
        costs = np.array(rounds) * 1e3
        ms, ratios = np.median(costs, axis=0).round(2), np.median(costs[:, :1] / costs[:, 1:], axis=0).round(1)
        print(f"{n_rows:,} rows: ranger {ms[0]} ms a tree; {', '.join(FORESTS)} {ms[1:]}, or {ratios} times as fast")


def threads():
    train = simulate(1_000_000)
    for name, forest in FORESTS.items():
        one, two = (
            timed(forest(n_jobs=n_jobs, **SETTINGS).fit, *train, clock=time.perf_counter)[1] for n_jobs in (1, 2)
        )
        print(
            f"{name}, 100 trees on 1,000,000 rows: {one:.2f} s on one thread, {two:.2f} s on two, {one / two:.2f} times"
        )


def fit_a_million(name, delayed):
    X, y = simulate(1_000_000)
    entry = np.floor(y["time"] * np.random.default_rng(0).random(len(y))) if delayed else None
    FORESTS[name](n_jobs=2, **SETTINGS).fit(X, y, entry)


def memory():
    for name, delayed in ("CSF", False), ("CIF", True), ("RRF", True):
        cost = measure_python(f"from benchmarks.forests import fit_a_million; fit_a_million({name!r}, {delayed})")
        print(f"{name}, 100 trees on 1,000,000 rows{', entry delayed' * delayed}, two threads, whole process: {cost}")


def warm_up():
    X, y = simulate(100)
    for forest in FORESTS.values():
        forest(1).fit(X, y).predict(X)


def compile_time():
    with tempfile.TemporaryDirectory() as cache:
        command = ["env", f"NUMBA_CACHE_DIR={cache}", sys.executable, "-c"]
        for state in "empty", "filled":
            cost = measure([*command, "from benchmarks.forests import warm_up; warm_up()"])
            print(f"Import, fit and predict with the cache {state}: {cost}")


if __name__ == "__main__":
    parts = {"fits": fits, "threads": threads, "memory": memory, "compile": compile_time}
    warm_up()
    for part in sys.argv[1:] or [*PEER_TREES, *parts]:
        parts[part]() if part in parts else compare(int(part))
