"""The chance that a present silence becomes churn: two LTRC forests on the silence clock, and a regression."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pandas as pd

from pulsepath.churn.factors import apply_effects, learn_effects
from pulsepath.churn.logistic import Logistic, Scale
from pulsepath.churn.scores import rate_by_level
from pulsepath.churn.silences import Silences, silent_so_far
from pulsepath.churn.user_days import CALENDAR, UserDays, require
from pulsepath.config.churn import ChurnSettings
from pulsepath.survival import LTRCConditionalForest, LTRCRelativeRiskForest, SurvivalForest, storage, survival_target

FORESTS = {"ltrc_cif": LTRCConditionalForest, "ltrc_rrf": LTRCRelativeRiskForest}
BLEND = "blend"
_LEAVES = 300  # one user's rows are alike, so leaves grow with the sample


@dataclass(frozen=True)
class RiskModel:
    silent_days: int
    features: list[str]
    effects: dict[str, pd.Series]
    forests: dict[str, SurvivalForest]
    logistic: Logistic

    @classmethod
    def fit(cls, rows: UserDays, day: date, silent_days: int, settings: ChurnSettings, seed: int) -> Self:
        """Learns from what was known on `day`, whatever later rows or logins it is given."""
        rows = earlier_than(day, rows)
        silences, users = Silences.known_on(day, rows, silent_days), rows.users
        require_enough(rows, silences, settings)
        X, effects = training_matrix(rows, silences)
        y, numbers = survival_target(silences.returned, silences.exit), X.to_numpy(float)
        forests = {
            name: forest(
                settings.trees,
                max_features=0.25,
                min_samples_leaf=max(30, len(rows) // _LEAVES),
                max_samples=settings.tree_share,
                max_bins=63,
                n_jobs=-1,
                random_state=seed,
            ).fit(numbers, y, silences.entry, users)
            for name, forest in FORESTS.items()
        }
        logistic = Logistic.fit(
            _without_calendar(X).to_numpy(float)[silences.matured], silences.churned[silences.matured]
        )
        return cls(silent_days, list(X.columns), effects, forests, logistic)

    def encode(self, rows: UserDays) -> pd.DataFrame:
        X = rows.select(self.features)
        for name, effects in self.effects.items():
            X[name] = apply_effects(effects, X[name])
        return X

    def predict(self, rows: UserDays) -> dict[str, np.ndarray]:
        """The probability of churn by each member, and by their mean. A forest's is S(k) / S(days since login)."""
        X = self.encode(rows)
        numbers = X.to_numpy(float)
        members = {
            name: forest.predict_survival(numbers, [self.silent_days], silent_so_far(rows))[:, 0]
            for name, forest in self.forests.items()
        }
        members["logistic"] = self.logistic.predict(_without_calendar(X).to_numpy(float))
        return {BLEND: np.mean(list(members.values()), axis=0), **members}

    def contributions(self, rows: UserDays) -> pd.DataFrame:
        """What each feature adds to each row's log odds of churn, by the regression."""
        X = _without_calendar(self.encode(rows))
        return pd.DataFrame(self.logistic.contributions(X.to_numpy(float)), columns=X.columns)

    def importance(self, name: str) -> np.ndarray:
        """Each feature's share of a forest's split criterion; for the blend, the mean of its forests'."""
        forests = self.forests.values() if name == BLEND else [self.forests[name]]
        return np.mean([forest.feature_importances_ for forest in forests], axis=0)

    def to_bytes(self) -> bytes:
        arrays = {"silent_days": np.array(self.silent_days), "features": np.array(self.features)}
        for name, effects in self.effects.items():
            arrays |= {f"levels {name}": effects.index.to_numpy(str), f"effects {name}": effects.to_numpy()}
        arrays |= {name: np.frombuffer(forest.to_bytes(), np.uint8) for name, forest in self.forests.items()}
        scale, weights, intercept = self.logistic
        arrays |= scale._asdict() | {"weights": weights, "intercept": intercept}
        return storage.pack(arrays, compress=False)  # the forests are compressed already

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = storage.unpack(data)
        features = arrays["features"].tolist()
        factors = [name for name in features if f"levels {name}" in arrays]
        return cls(
            int(arrays["silent_days"]),
            features,
            {name: pd.Series(arrays[f"effects {name}"], arrays[f"levels {name}"]) for name in factors},
            {name: SurvivalForest.from_bytes(arrays[name].tobytes()) for name in FORESTS},
            Logistic(Scale(*(arrays[name] for name in Scale._fields)), arrays["weights"], arrays["intercept"]),
        )


def earlier_than(day: date, rows: UserDays) -> UserDays:
    return rows[rows.counted_from < np.datetime64(day)]


def require_enough(rows: UserDays, silences: Silences, settings: ChurnSettings) -> None:
    require(
        (rows.n_users(), settings.min_users, "users to learn from"),
        (rows.n_users(silences.churned), settings.min_churners, "users seen to churn"),
        (rows.n_users(silences.matured & silences.returned), settings.min_churners, "users seen to come back"),
    )


def training_matrix(rows: UserDays, silences: Silences) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """The features that vary, all as numbers, and the effects that stand for the factors' levels."""
    X, effects, surprise = rows.select(rows.varying()), {}, _surprise(rows, silences)
    for name in X.select_dtypes(exclude="number"):
        effects[name], X[name] = learn_effects(X[name], surprise, rows.users)
    return X, effects


def _surprise(rows: UserDays, silences: Silences) -> np.ndarray:
    """Churn less its rate among rows with about as many login days and as long a silence."""
    login_days, silent = (np.log2(x).astype(int) for x in (rows.features["login_days"].to_numpy(), silences.entry + 1))
    alike = login_days * (silent.max() + 1) + silent
    expected = rate_by_level(alike[silences.matured], silences.churned[silences.matured], alike)
    return np.where(silences.matured, silences.churned - expected, np.nan)


def _without_calendar(X: pd.DataFrame) -> pd.DataFrame:
    return X.drop(columns=list(CALENDAR), errors="ignore")
