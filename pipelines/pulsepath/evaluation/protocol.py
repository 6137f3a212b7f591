"""The paper's protocol: bootstrap rounds with a 75/25 split by user, then a final fit on the top features."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from sksurv import metrics

from pulsepath.churn import lifetime_models as models
from pulsepath.churn.user_days import UserDays
from pulsepath.config.churn import ChurnSettings
from pulsepath.evaluation.baselines import random_survival_forest
from pulsepath.survival import kaplan_meier, survival_target


def run_protocol(
    rows: UserDays, groups: pd.DataFrame, settings: ChurnSettings, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Scores by stage, model and group; and importance by model and feature."""
    models.require_enough(rows, settings)
    random, times = np.random.default_rng(seed), models.scored_times(rows)
    scores, shares = [], []
    for _ in range(settings.evaluation.rounds):
        # Split first and resample each side, or copies of one user would be on both.
        training, test = (random.choice(users, len(users)) for users in models.split(rows, settings, random))
        fitted = _fit_all(rows, training, settings, int(random.integers(2**31)), {})
        tested = models.rows_of(rows, test, settings.evaluation.max_rows)
        forecasts = {model.name: models.curves(model, tested, times) for model in fitted}
        forecasts["kaplan_meier"] = (_one_curve(rows, training, tested, times), None)
        for name, curves in forecasts.items():
            found = models.integrated_brier_scores(tested, groups, times, *curves)
            scores += [{"stage": "rounds", "model": name, **ibs._asdict()} for ibs in found]
        shares += [
            {"model": model.name, "feature": feature, "importance": share / settings.evaluation.rounds}
            for model in fitted
            for feature, share in zip(model.features, model.forest.feature_importances_, strict=True)
        ]

    importance = pd.DataFrame(shares).groupby(["model", "feature"], as_index=False).sum()
    importance["rank"] = importance.groupby("model")["importance"].rank(method="first", ascending=False)
    importance["kept"] = importance["rank"] <= settings.evaluation.top_features
    kept = importance[importance["kept"]].groupby("model")["feature"].agg(list).to_dict()
    scores += _final(rows, groups, random, times, settings, seed, kept)
    return _averaged(pd.DataFrame(scores)), importance


def _fit_all(
    rows: UserDays, users: np.ndarray, settings: ChurnSettings, seed: int, features: dict[str, list[str]]
) -> list[models.LifetimeModel]:
    static, varying = models.first_rows(rows)[users], models.rows_of(rows, users, settings.evaluation.max_rows)
    return [
        models.fit(name, static if name == models.STATIC else varying, settings, seed, features.get(name))
        for name in models.fit_for(static)
    ]


def _one_curve(rows: UserDays, training: np.ndarray, test: UserDays, times: np.ndarray) -> np.ndarray:
    users, entries = models.first_rows(rows)[training], models.first_rows(test).about["entry"]
    curve = kaplan_meier(models.outcomes(users), users.about["entry"])
    return (curve.at(times)[0] / curve.at(entries)[0].clip(min=1e-9)[:, None]).clip(max=1)


def _final(
    rows: UserDays,
    groups: pd.DataFrame,
    random: np.random.Generator,
    times: np.ndarray,
    settings: ChurnSettings,
    seed: int,
    features: dict[str, list[str]],
) -> Iterator[dict[str, object]]:
    training, test = models.split(rows, settings, random)
    tested = models.rows_of(rows, test, settings.evaluation.max_rows)
    fitted = _fit_all(rows, training, settings, seed, features)
    forecasts = {model.name: models.curves(model, tested, times) for model in fitted}
    forecasts["kaplan_meier"] = (_one_curve(rows, training, tested, times), None)
    users, test_users = models.first_rows(rows)[training], models.first_rows(tested)
    # scikit-survival's forest and scores have no delayed entry.
    from_start = not models.first_rows(rows).about["entry"].any()
    X, test_X = (side.select(features.get(models.STATIC, [])).select_dtypes("number") for side in (users, test_users))
    if from_start and X.shape[1]:
        curves = random_survival_forest(X.to_numpy(), models.outcomes(users), test_X.to_numpy(), times, settings, seed)
        forecasts["sksurv_forest"] = (curves, None)
    for name, (frozen, path) in forecasts.items():
        for ibs in models.integrated_brier_scores(tested, groups, times, frozen, path):
            audited = from_start and ibs.breakdown == "all"
            audit = _by_sksurv(models.outcomes(test_users), frozen, times) if audited else {}
            yield {"stage": "final", "model": name, **ibs._asdict(), **audit}


def _by_sksurv(y: np.ndarray, curves: np.ndarray, times: np.ndarray) -> dict[str, float]:
    # Half a day later, since here a user censored on a day has outlived it.
    y, found = survival_target(y["event"], y["time"] + 0.5 * ~y["event"]), {}
    with suppress(ValueError):  # it refuses times outside the test users' range, and a test set without events
        found["concordance"] = metrics.concordance_index_censored(y["event"], y["time"], -curves.sum(axis=1))[0]
        found["ibs_frozen_sksurv"] = metrics.integrated_brier_score(y, y, curves, times)
    return found


def _averaged(scores: pd.DataFrame) -> pd.DataFrame:
    figures = ["n_test_users", "ibs_frozen", "ibs_path", "concordance", "ibs_frozen_sksurv"]
    keys = ["stage", "model", "breakdown", "segment"]
    groups = scores.reindex(columns=keys + figures).astype(dict.fromkeys(figures, float)).groupby(keys)
    spread = groups[["ibs_frozen", "ibs_path"]].std().add_suffix("_sd")
    return groups.mean().join(spread).assign(n_rounds=groups.size()).reset_index()
