"""The silence clock: a row enters at its days since login, and leaves at the next login or when follow-up ends.

It stands still on unobserved days.
"""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from pulsepath.churn.user_days import UserDays


@dataclass(frozen=True)
class Silences:
    """How each row's silence had turned out by some day. Logins after that day are unknown."""

    entry: np.ndarray
    exit: np.ndarray
    returned: np.ndarray
    matured: np.ndarray
    """Whether the day on which the silence would become churn has come. This does not depend on the outcome, so the
    matured rows are a fair sample; all rows whose outcome is known would hold too many returns."""

    @classmethod
    def known_on(cls, day: date, rows: UserDays, silent_days: int) -> Self:
        entry = silent_so_far(rows)
        elapsed = (np.datetime64(day) - rows.counted_from).astype(int)
        followed = np.minimum(entry + elapsed, silent_days)
        gap = rows.about["next_gap_days"].to_numpy(float, na_value=np.inf)
        return cls(entry, np.minimum(gap, followed), gap <= followed, followed == silent_days)

    @property
    def churned(self) -> np.ndarray:
        return self.matured & ~self.returned


def silent_so_far(rows: UserDays) -> np.ndarray:
    return rows.features["days_since_login"].to_numpy(int)
