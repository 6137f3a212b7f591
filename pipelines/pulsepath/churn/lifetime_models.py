"""Lifetime, the days from first to last login, by the three forests.

A user's rows are intervals (`entry`, `exit`] on a clock that counts their first day as 1, so that a one-time visitor
has an interval too. Each row has the features of the day on which it starts, and the last has `ended` if the user left.
Someone older than the log has no rows for the ages before it: their first enters late.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pulsepath.churn.user_days import TooLittleData, UserDays, require
from pulsepath.config.churn import ChurnSettings
from pulsepath.survival import (
    ConditionalSurvivalForest,
    LTRCConditionalForest,
    LTRCRelativeRiskForest,
    SurvivalForest,
    integrated_brier_score,
    survival_target,
)

STATIC = "csf"
FORESTS = {STATIC: ConditionalSurvivalForest, "ltrc_cif": LTRCConditionalForest, "ltrc_rrf": LTRCRelativeRiskForest}
# Age is the clock itself, and the others have too many levels to split on as they are.
_LEFT_OUT = ("lifetime_days", "last_screen", "last_event", "first_day_event")
_ROWS_PER_AGE = 20
_SCORED_TIMES = 50
_FEWEST_TEST_USERS = 10


class LifetimeModel(NamedTuple):
    name: str
    features: list[str]
    forest: SurvivalForest


class Ibs(NamedTuple):
    breakdown: str
    segment: str
    n_test_users: int
    ibs_frozen: float
    """With every feature as it stood on the user's first day: a true forecast."""
    ibs_path: float | None
    """Along the user's whole path, which uses their future. None for the static forest."""


def first_rows(rows: UserDays) -> UserDays:
    return rows[rows.about["is_first"]]


def fit_for(rows: UserDays) -> list[str]:
    """The forests that can learn from these rows. The static one needs churners who were followed from their start."""
    has_start = (rows.about["churned"] & (rows.about["entry"] == 0)).any()
    return [name for name in FORESTS if has_start or name != STATIC]


def outcomes(users: UserDays) -> np.ndarray:
    """Whole lifetimes, from one row a user."""
    return survival_target(users.about["churned"], users.about["followed_days"])


def require_enough(rows: UserDays, settings: ChurnSettings) -> None:
    users = first_rows(rows).about
    require(
        (len(users), settings.min_users, "users who started long enough ago"),
        (users["churned"].sum(), settings.min_churners, "users seen to churn"),
        ((users["followed_days"] > 2).sum(), settings.min_churners, "users who stayed beyond two days"),
    )


def split(rows: UserDays, settings: ChurnSettings, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Training and test users, numbered as in `rows.users` and shuffled. Each side has its share of churners."""
    churned = first_rows(rows).about["churned"].to_numpy()
    order = random.permutation(len(churned))
    tested = np.zeros(len(churned), bool)
    quotas = np.ceil(np.arange(len(churned) + 1) * settings.evaluation.test_share)
    tested[order[np.argsort(churned[order], kind="stable")]] = np.diff(quotas) > 0
    return order[~tested[order]], order[tested[order]]


def rows_of(rows: UserDays, users: np.ndarray, most: float = np.inf) -> UserDays:
    """The rows of as many of these users, in this order, as fit in `most`. `rows` is sorted by user and day."""
    counts = np.bincount(rows.users)
    users = users[: max(1, np.searchsorted(np.cumsum(counts[users]), most, side="right"))]
    sizes, starts = counts[users], (np.cumsum(counts) - counts)[users]
    return rows[np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)]


def fit(
    name: str, rows: UserDays, settings: ChurnSettings, seed: int, features: Sequence[str] | None = None
) -> LifetimeModel:
    about = rows.about
    if name == STATIC:
        rows = rows[about["entry"] == 0]
        y, entry = outcomes(rows), None
    else:
        y, entry = (
            survival_target(about["churned"] & (about["exit"] == about["followed_days"]), about["exit"]),
            about["entry"],
        )
    if not y["event"].any():
        raise TooLittleData("no churner among the users who fit in churn.max_training_rows")
    features = features or [feature for feature in rows.varying() if feature not in _LEFT_OUT] or ["login_days"]
    forest = FORESTS[name](settings.trees, min_samples_leaf=_leaf_size(name, rows), max_bins=63, n_jobs=-1)
    forest.set_params(max_samples=settings.tree_share, random_state=seed)
    forest.fit(rows.select(features), y, entry, rows.users)
    return LifetimeModel(name, list(features), forest)


def _leaf_size(name: str, rows: UserDays) -> int:
    if name != "ltrc_rrf":
        return max(20, len(rows) // 100)
    # It averages the leaves' own curves, and a leaf knows no risk at ages for which it has no row.
    return max(20, min(_ROWS_PER_AGE * rows.about["entry"].nunique(), len(rows) // 5))


def scored_times(rows: UserDays) -> np.ndarray:
    """Evenly spread, up to the time that one in twenty of the users who ever came back are followed beyond."""
    followed, first = first_rows(rows).about["followed_days"], rows.about["entry"].min() + 1
    return np.unique(np.linspace(first, max(first + 1, followed[followed > 1].quantile(0.95)), _SCORED_TIMES).round())


def curves(model: LifetimeModel, test: UserDays, times: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Users by times: with features frozen on the first day and, for an LTRC forest, along the whole path."""
    users = first_rows(test)
    frozen = model.forest.predict_survival(users.select(model.features), times, users.about["entry"])
    if model.name == STATIC:
        return frozen, None
    entry = test.about["entry"].to_numpy()
    paths = np.cumsum(test.about["is_first"].to_numpy())  # a user drawn twice by a bootstrap has two
    return frozen, model.forest.predict_path_survival(test.select(model.features), times, entry, paths)


def integrated_brier_scores(
    test: UserDays, groups: pd.DataFrame, times: np.ndarray, frozen: np.ndarray, path: np.ndarray | None = None
) -> Iterator[Ibs]:
    """For `all`, and each other group that has enough test users."""
    users = first_rows(test)
    y, entry = outcomes(users), users.about["entry"].to_numpy()
    for breakdown, segment, members in members_of(groups, users.about["cell"]):
        followed = (times <= max(y["time"][members].max(), times[1])) & (times > entry[members].min())
        has_outcomes = followed.sum() > 1 and (y["event"] | (y["time"] >= times[1]))[members].any()
        if breakdown == "all" and not has_outcomes:
            raise TooLittleData("too few test users were followed for long enough")
        if has_outcomes and (breakdown == "all" or members.sum() >= _FEWEST_TEST_USERS):
            ibs_frozen, *ibs_path = (
                integrated_brier_score(y[members], survival[members][:, followed], times[followed], entry[members])
                for survival in (frozen, path)
                if survival is not None
            )
            yield Ibs(breakdown, segment, int(members.sum()), ibs_frozen, ibs_path[0] if ibs_path else None)


def members_of(groups: pd.DataFrame, cells: pd.Series) -> Iterator[tuple[str, str, np.ndarray]]:
    """The breakdown, value and members of each group that has any."""
    for (breakdown, segment), group in groups.groupby(["breakdown", "segment"], sort=False):
        if (members := cells.isin(group["cell"]).to_numpy()).any():
            yield breakdown, segment, members
