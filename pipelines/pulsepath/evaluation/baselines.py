"""What a team would reach for without pulsepath's forests, given the same rows and features."""

from datetime import date

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sksurv.ensemble import RandomSurvivalForest

from pulsepath.churn.risk_model import RiskModel, training_matrix
from pulsepath.churn.selection import past_rate
from pulsepath.churn.silences import Silences, silent_so_far
from pulsepath.churn.user_days import UserDays
from pulsepath.config import Config
from pulsepath.config.churn import ChurnSettings
from pulsepath.survival import survival_target

_SKSURV_ROWS = 10_000  # its cost grows faster than the rows do


def risk_baselines(
    model: RiskModel, training: UserDays, day: date, rows: UserDays, config: Config
) -> dict[str, np.ndarray]:
    """Probabilities of churn for `rows`, from what was known on `day`."""
    k, past = model.silent_days, Silences.known_on(day, training, model.silent_days)
    forecasts = {"recency": past_rate(silent_so_far, training, day, k, rows)}
    for angle in ("endo", "exo"):

        def flagged(these: UserDays, indicator: str = f"ecdf_{angle}") -> np.ndarray:
            unusual = these.features[indicator].to_numpy() >= np.float32(config.engagement.flag_level)
            return (unusual & (silent_so_far(these) > 0)).astype(int)

        forecasts[f"flag_{angle}"] = past_rate(flagged, training, day, k, rows)

    X, asked = training_matrix(training, past)[0].to_numpy(float), model.encode(rows).to_numpy(float)
    known = ~np.isnan(X[past.matured]).all(axis=0)
    boosting = HistGradientBoostingClassifier(
        learning_rate=0.06, max_depth=4, min_samples_leaf=100, early_stopping=False, random_state=config.seed
    ).fit(X[past.matured][:, known], past.churned[past.matured])
    forecasts["boosting"] = boosting.predict_proba(asked[:, known])[:, 1]

    # It has no delayed entry, so its clock starts on the day of the forecast.
    y = survival_target(past.returned, past.exit - past.entry)
    curves = random_survival_forest(X, y, asked, np.arange(1, k + 1), config.churn, config.seed)
    forecasts["sksurv_forest"] = curves[np.arange(len(rows)), k - silent_so_far(rows) - 1]
    return forecasts


def random_survival_forest(
    X: np.ndarray, y: np.ndarray, asked: np.ndarray, times: np.ndarray, settings: ChurnSettings, seed: int
) -> np.ndarray:
    """scikit-survival's curves, rows by times."""
    drawn = np.random.default_rng(seed).permutation(len(X))[:_SKSURV_ROWS]
    X, y = X[drawn], y[drawn]
    # Its cost also grows with the distinct times, so each becomes the number of the first asked time that it is by.
    steps = survival_target(y["event"], np.searchsorted(times, y["time"]) + 1)
    forest = RandomSurvivalForest(settings.trees, min_samples_leaf=30, n_jobs=-1, random_state=seed).fit(X, steps)
    curves = forest.set_params(n_jobs=1).predict_survival_function(asked, return_array=True)  # threads sum in any order
    positions = np.searchsorted(forest.unique_times_, np.arange(len(times)) + 1, side="right")
    return np.c_[np.ones(len(asked)), curves][:, positions].clip(0, 1)
