"""The peer for churn forecasts: scikit-learn's gradient boosting on 19 features of login days, without pulsepath."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

_SILENT_DAYS, _TRAINING_DAYS, _MOST_ROWS = 31, 730, 100_000
_WINDOWS = (3, 7, 15, 30, 60, 90, 180)


def forecasts(logins: pd.DataFrame, days: Sequence[str]) -> list[tuple[date, str, float]]:
    """Rows of (day, user, probability), each from what was known on its day. `logins` has `user_id` and `day`."""
    rows = pd.concat(_days_at_risk(user, own["day"]) for user, own in logins.groupby("user_id"))
    names, found = rows.columns.drop(["user_id", "day", "churned"]), []
    for day in map(date.fromisoformat, days):
        age = day.toordinal() - rows["day"]
        past, due = rows[(age + rows["silent"] >= _SILENT_DAYS) & (age <= _TRAINING_DAYS)], rows[age == 0]
        past = past.sample(min(len(past), _MOST_ROWS), random_state=0)
        model = HistGradientBoostingClassifier(
            learning_rate=0.06, max_depth=4, min_samples_leaf=100, early_stopping=False, random_state=0
        ).fit(past[names], past["churned"])
        found += [(day, *row) for row in zip(due["user_id"], model.predict_proba(due[names])[:, 1], strict=True)]
    return found


def _days_at_risk(user: str, login_days: pd.Series) -> pd.DataFrame:
    logins = np.unique([day.toordinal() for day in login_days])
    days = np.arange(logins[0], logins[-1] + _SILENT_DAYS)
    last = np.searchsorted(logins, days, side="right") - 1
    gaps, silent, lifetime = pd.Series(np.r_[np.nan, np.diff(logins)]), days - logins[last], days - logins[0]
    so_far = {"last": gaps, "before": gaps.shift(), "recent": gaps.rolling(5, 1).mean()}
    so_far |= {name: gaps.expanding().agg(name) for name in ("mean", "median", "max", "std")}
    rows = {
        "user_id": user,
        "day": days,
        "churned": np.r_[np.diff(logins), np.inf][last] > _SILENT_DAYS,
        "silent": silent,
        "lifetime": lifetime,
        "logins": last + 1,
        "loyalty": (last + 1) / (lifetime + 1),
        "silence_in_gaps": (silent + 1) / so_far["mean"].to_numpy()[last],
        **{f"{name}_gap": values.to_numpy()[last] for name, values in so_far.items()},
        **{f"logins_{n}d": last + 1 - np.searchsorted(logins, days - n, side="right") for n in _WINDOWS},
    }
    return pd.DataFrame(rows)[silent < _SILENT_DAYS]
