"""Agreement with R's survival, partykit and LTRCforests on the Mayo Clinic PBC data."""

import json

import numpy as np
import pandas as pd
import pytest
from numba import njit
from numpy.testing import assert_allclose
from sksurv.metrics import integrated_brier_score

from pulsepath.survival import (
    ConditionalSurvivalForest,
    LTRCConditionalForest,
    LTRCRelativeRiskForest,
    kaplan_meier,
    logrank_scores,
    nelson_aalen,
    survival_target,
)
from pulsepath.survival.association import explained_by_factor, explained_by_number, log_p_value
from pulsepath.survival.binning import bin_features

DELAYED = ["pbcseq_intervals", "pbcseq_tied", "pbc_agescale"]
EVERY = [*DELAYED, "pbc_baseline"]
EXACT = {"rtol": 0, "atol": 1e-8}


def split_up(table):
    X = table.drop(columns=["id", "fold", "start", "stop", "time", "event"], errors="ignore")
    return X, survival_target(table.event, table.get("stop", table.get("time"))), table.get("start")


@pytest.mark.parametrize("dataset", EVERY)
def test_scores(reference, dataset):
    _, y, entry = split_up(reference(f"input_{dataset}"))
    assert_allclose(logrank_scores(y, entry), reference(f"scores_{dataset}").score_textbook, **EXACT)


@pytest.mark.parametrize("dataset", DELAYED)
def test_curves_and_their_limits(reference, dataset):
    _, y, entry = split_up(reference(f"input_{dataset}"))
    r = reference(f"km_na_{dataset}")
    for scale in "log", "log-log", "plain":
        suffix = scale.replace("-", "")
        expected = r[["km", f"km_lo_{suffix}", f"km_hi_{suffix}"]].T
        assert_allclose(kaplan_meier(y, entry, scale=scale).at(r.time), expected, **EXACT)
    hazard = nelson_aalen(y, entry)
    assert_allclose(hazard.at(r.time), r[["na", "na_lo_log", "na_hi_log"]].T, **EXACT)
    assert_allclose([hazard.times, hazard.n_at_risk, hazard.n_events], r[["time", "n_risk", "n_event"]].T)


@njit
def association(codes, bin_means, is_factor, centred):
    if is_factor:
        explained, freedom = explained_by_factor(np.bincount(codes)[1:], np.bincount(codes, centred)[1:])
    else:
        explained, freedom = explained_by_number(codes, bin_means, False, centred)
    statistic = explained / (centred**2).sum() * (len(centred) - 1)
    return statistic, freedom, log_p_value(statistic, freedom)


@pytest.mark.parametrize("dataset", EVERY)
def test_root_statistics(reference, dataset):
    X, y, entry = split_up(reference(f"input_{dataset}"))
    r = reference("root_tests").query("dataset == @dataset and scores != 'ltrcforests'").set_index("covariate")
    _, binned = bin_features(X, None, 4096, 1)
    scores = logrank_scores(y, entry)
    ours = [
        association(binned.codes[:, index].copy(), binned.bin_means[index], is_factor, scores - scores.mean())
        for index, is_factor in enumerate(binned.is_factor)
    ]
    r["log_p"] = np.log(r.p_value)
    assert_allclose(ours, r.loc[X.columns, ["statistic", "df", "log_p"]], **EXACT)


@pytest.mark.parametrize("dataset", EVERY)
def test_root_splits(reference, shared, dataset):
    X, y, entry = split_up(reference(f"input_{dataset}"))
    splits = json.loads((shared / "reference" / "survival" / "root_splits.json").read_text())
    (r,) = [split for split in splits if split["dataset"] == dataset and split["scores"] != "ltrcforests"]
    Forest = ConditionalSurvivalForest if entry is None else LTRCConditionalForest
    stump = Forest(1, max_features=None, max_samples=1, max_depth=1, min_samples_leaf=7).fit(X, y, entry)
    goes_left = stump.apply(X)[:, 0] == 0
    assert goes_left.sum() == r["n_left"]
    assert (goes_left == (X[r["variable"]] <= r["left_if_le"])).all()


@pytest.mark.parametrize(
    ("name", "forest"),
    [
        ("cforest", ConditionalSurvivalForest(min_samples_leaf=7, min_samples_split=20)),
        ("ltrccif_textbook", LTRCConditionalForest(min_samples_leaf=40)),
        ("ltrcrrf_nanfix", LTRCRelativeRiskForest(min_samples_leaf=1, min_samples_split=80, max_cuts=10)),
    ],
)
def test_out_of_fold_curves(reference, name, forest):
    first_visits = reference("input_pbc_baseline").drop(columns=["sex", "stage"])
    visits = reference("input_pbcseq_intervals").drop(columns=["sex", "stage"])
    training = first_visits if name == "cforest" else visits
    times, modes = np.arange(0, 4001, 100), ["baseline"] if name == "cforest" else ["baseline", "path"]
    curves = {mode: pd.DataFrame(np.nan, first_visits.id, times) for mode in modes}
    for fold, held_out in first_visits.groupby("fold"):
        rest, paths = training[training.fold != fold], visits[visits.fold == fold]
        forest.set_params(n_estimators=200, max_features=4, random_state=fold).fit(*split_up(rest), groups=rest.id)
        curves["baseline"].loc[held_out.id] = forest.predict_survival(split_up(held_out)[0], times)
        if "path" in modes:
            curves["path"].loc[held_out.id] = forest.predict_path_survival(
                split_up(paths)[0], times, paths.start, paths.id
            )
    y, r_scores = split_up(first_visits)[1], reference("ibs").set_index("file").ibs_sksurv_100_4000
    for mode, ours in curves.items():
        for seed in 1, 2:
            file = f"oof_{name}_{mode}_seed{seed}"
            distance = np.abs(ours.to_numpy() - reference(file).iloc[:, 2:].to_numpy()).mean()
            excess = integrated_brier_score(y, y, ours.to_numpy()[:, 1:], times[1:]) - r_scores[f"{file}.csv"]
            print(f"{file}: mean |ΔS| {distance:.4f}, IBS {excess:+.4f}")
            assert distance <= 0.025
            assert excess <= 0.004
