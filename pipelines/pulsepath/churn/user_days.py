"""What every churn model learns from and predicts for: users as they stood on given days."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.extensions import ExtensionArray

CALENDAR = ("week_of_year", "weekday", "last_login_weekday", "segment_gap_days")
"""Features that follow the calendar. A straight line through them would be extrapolated as a trend."""
QUANTITY = "quantity_"
"""Begins the name of an attribute that is a number."""


@dataclass(frozen=True)
class UserDays:
    about: pd.DataFrame
    """`user_id`, `day` and any outcome. No model sees these as features."""
    features: pd.DataFrame
    """Numbers, NaN where unknown, and text for factors."""

    def __len__(self) -> int:
        return len(self.about)

    def __getitem__(self, rows: ArrayLike) -> UserDays:
        """By mask or by position."""
        chosen = np.asarray(rows)
        return UserDays(self.about.iloc[chosen], self.features.iloc[chosen])

    @cached_property
    def users(self) -> np.ndarray:
        """Each row's user, numbered from 0 in order of appearance."""
        return pd.factorize(self.about["user_id"])[0]

    @property
    def counted_from(self) -> np.ndarray:
        """Each row's day, moved on by the unobserved days since, so that the days from then are all observed ones."""
        return self.about["day"].to_numpy("datetime64[D]") + np.asarray(self.about.get("unobserved_after", 0), int)

    def n_users(self, rows: np.ndarray | slice = slice(None)) -> int:
        return len(np.unique(self.users[rows]))

    def varying(self) -> list[str]:
        """The features that could tell these rows apart."""
        return [str(name) for name, column in self.features.items() if _varies(column.array)]

    def select(self, names: Iterable[str]) -> pd.DataFrame:
        """A feature that has gone since a model was fitted, such as a session type, is unknown."""
        return self.features.reindex(columns=list(names))


def _varies(values: ExtensionArray) -> bool:
    return not (values.isna().all() or (values == values[0]).all())


class TooLittleData(Exception):
    """No model can be fitted. The text says what is lacking, in counts."""


def require(*needs: tuple[int, int, str]) -> None:
    """Each need is how many were found, how many are needed, and of what."""
    for found, needed, what in needs:
        if found < needed:
            raise TooLittleData(f"too few {what} ({found}, and {needed} are needed)")


def importances(features: list[str], shares: np.ndarray) -> list[dict[str, object]]:
    """As the tables hold them, the greatest first."""
    return [{"feature": features[i], "importance": shares[i]} for i in np.argsort(-shares, kind="stable")]
