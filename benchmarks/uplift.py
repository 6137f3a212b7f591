"""The estimator of gains against EconML's and CausalML's learners, on Kevin Hillstrom's randomised email campaign.

python -m benchmarks.uplift [--peers PYTHON]

PYTHON is an interpreter that has econml and causalml. It runs this same file, and needs no pulsepath.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

FILE = Path(__file__).resolve().parents[2] / "shared" / "data" / "experiments" / "hillstrom.csv.gz"
FEATURES = ["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"]
SPLITS, TEST_SHARE = 10, 0.3
Learner = Callable[[pd.DataFrame, pd.DataFrame], Iterator[tuple[str, np.ndarray]]]


def customers() -> pd.DataFrame:
    """The women's email against none. The outcome is a visit."""
    rows = pd.read_csv(FILE).query("treatment != 'Mens E-Mail'")
    return rows.assign(treated=(rows["treatment"] != "No E-Mail").astype(int))


def qini(gains: np.ndarray, test: pd.DataFrame) -> float:
    """The area between the Qini curve and a random order's, in visits for every 100 customers emailed."""
    treated, visited = (test[name].to_numpy()[np.argsort(-gains, kind="stable")] for name in ("treated", "visit"))
    n_treated, n_others = np.cumsum(treated), np.cumsum(1 - treated).clip(min=1)
    curve = np.cumsum(visited * treated) - np.cumsum(visited * (1 - treated)) * n_treated / n_others
    return float(100 * (curve.mean() - curve[-1] / 2) / n_treated[-1])


def ours(training: pd.DataFrame, test: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    from pulsepath.alerts.gain import Design, GainModel, Tosses

    # As the pipeline reads attributes: a quantity if it has many values, and otherwise a label.
    labels = {name: str for name in FEATURES if training[name].nunique() <= 20}
    features, asked = (side[FEATURES].astype(labels) for side in (training, test))
    n = len(training)
    tosses = Tosses(training["treated"].to_numpy(), np.full(n, 0.5), training["visit"].to_numpy(), np.arange(n))
    design = Design.of(features, [name for name in FEATURES if name not in labels])
    yield "pulsepath", GainModel.fit(design, features, tosses).predict(asked)


def peers(training: pd.DataFrame, test: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    from causalml.inference import meta
    from causalml.inference.tree import UpliftRandomForestClassifier
    from econml import dml, dr, metalearners
    from lightgbm import LGBMRegressor
    from sklearn.dummy import DummyClassifier

    def boosting() -> LGBMRegressor:  # shallow and slow, since the defaults overfit an effect this small
        return LGBMRegressor(num_leaves=6, learning_rate=0.05, min_child_samples=200, n_jobs=1, verbose=-1)

    X, asked = (pd.get_dummies(side[FEATURES], drop_first=True).to_numpy(float) for side in (training, test))
    y, treated, coin = training["visit"].to_numpy(), training["treated"].to_numpy(), np.full(len(X), 0.5)
    residuals = {"model_y": boosting(), "model_t": DummyClassifier(), "discrete_treatment": True, "random_state": 0}
    for learner in (
        metalearners.SLearner(overall_model=boosting()),
        metalearners.TLearner(models=boosting()),
        metalearners.XLearner(models=boosting(), propensity_model=DummyClassifier()),
        dr.LinearDRLearner(model_regression=boosting(), model_propensity=DummyClassifier(), random_state=0),
        dml.CausalForestDML(min_samples_leaf=200, n_jobs=1, **residuals),
    ):
        yield f"EconML {type(learner).__name__}", learner.fit(y, treated, X=X).effect(asked)
    for learner in (meta.BaseXRegressor(boosting()), meta.BaseRRegressor(boosting(), random_state=0)):
        learner.fit(X=X, treatment=treated, y=y, p=coin)
        yield f"CausalML {type(learner).__name__}", learner.predict(asked, p=np.full(len(asked), 0.5)).ravel()
    forest = UpliftRandomForestClassifier(control_name="0", min_samples_leaf=200, random_state=0, n_jobs=1)
    forest.fit(X=X, treatment=treated.astype(str), y=y)
    yield "CausalML UpliftRandomForestClassifier", forest.predict(asked).ravel()


def scores(learner: Learner) -> dict[str, list[float]]:
    rows, found = customers(), {}
    for seed in range(SPLITS):
        tested = np.random.default_rng(seed).random(len(rows)) < TEST_SHARE
        for name, gains in learner(rows[~tested], rows[tested]):
            found.setdefault(name, []).append(qini(gains, rows[tested]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_peer:
        json.dump(scores(peers), sys.stdout)
        return
    found = scores(ours)
    if options.peers:
        printed = subprocess.check_output([options.peers, "-P", __file__, "--as-peer"], text=True)
        found |= json.loads(printed.splitlines()[-1])
    table = pd.DataFrame(found)
    behind = table.rsub(table["pulsepath"], axis=0)
    summary = pd.DataFrame(
        {"Qini": table.mean(), "pulsepath's lead": behind.mean(), "its standard error": behind.sem()}
    )
    print(summary.sort_values("Qini", ascending=False).round(3).to_string())


if __name__ == "__main__":
    main()
