"""What raises one person's risk: facts that are true of them, ranked by their weight in the blend's regression."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from pulsepath.churn.user_days import UserDays

_MOST = 3
_LEAST_LOG_ODDS = 0.05


class Factor(NamedTuple):
    phrase: str
    features: str
    """Matches the whole name of each feature whose weight it sums."""
    holds: Callable[[pd.DataFrame], pd.Series | bool]


_FACTORS = {
    "uninstalled": Factor("removed the app", "uninstalled", lambda x: x["uninstalled"] > 0),
    "new": Factor(
        "stopped within a month of starting",
        r"lifetime_days|first_to_last_login_days|login_days|\w+_ever",
        lambda x: x["first_to_last_login_days"] < 30,
    ),
    "rare_visits": Factor(
        "came on fewer than 5 of the last 30 days",
        r"(login_days|sessions|actions)_\d+d|\w*loyalty\w*|logins_due_\w+|(mean|typical)_gap_days",
        lambda x: x["login_days_30d"] < 5,
    ),
    "slowing": Factor(
        "visits were already further apart",
        "last_gap_days|gap_before_days",
        lambda x: x["last_gap_days"] > 2 * x["typical_gap_days"],
    ),
    "short_visit": Factor(
        "did under half their usual on the last visit", r"last_login_\w+", lambda x: x["last_login_intensity"] < 0.5
    ),
    "away_before": Factor(
        "has left for a long time before", r"comeback\w+|longest_silence_days", lambda x: x["comebacks"] > 0
    ),
    "last_screen": Factor("stopped on a screen where others often leave", "last_screen", lambda _: True),
    "last_event": Factor("others often leave after the same last action", "last_event", lambda _: True),
    "less_exercise": Factor(
        "exercise has halved",
        r"met_minutes_\w+|activity_days_7d|days_since_activity",
        lambda x: x["met_minutes_7d"] / 7 < x["met_minutes_30d"] / 30 / 2,
    ),
    "fewer_steps": Factor(
        "steps have fallen", r"\w+_steps\w*", lambda x: x["daily_steps_7d"] < 0.75 * x["daily_steps_30d"]
    ),
    "missed_goal": Factor("missed last week's goal", r"last_week_goal\w*", lambda x: x["last_week_goal_progress"] < 1),
    "low_confidence": Factor(
        "reported little confidence", "last_week_self_efficacy", lambda x: x["last_week_self_efficacy"] < 2.5
    ),
}
PHRASES = {code: factor.phrase for code, factor in _FACTORS.items()}


def risk_factors(rows: UserDays, contributions: pd.DataFrame) -> pa.ListArray:
    """Each row's codes, the weightiest first. `contributions` has what each feature adds to its log odds."""
    weights = np.zeros((len(rows), len(_FACTORS)))
    for column, factor in enumerate(_FACTORS.values()):
        weight = contributions.loc[:, contributions.columns.str.fullmatch(factor.features)].to_numpy().sum(axis=1)
        weights[:, column] = np.where(factor.holds(rows.features), weight, 0)
    order = np.argsort(-weights, axis=1, kind="stable")[:, :_MOST]
    shown = np.take_along_axis(weights, order, axis=1) > _LEAST_LOG_ODDS
    return pa.ListArray.from_arrays(np.r_[0, shown.sum(axis=1).cumsum()], pa.array(list(_FACTORS)).take(order[shown]))
