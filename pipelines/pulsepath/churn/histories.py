"""What users' logins add up to by given days.

In sorted logins a window is a slice. A join would pair each day with every login before it.
"""

import numpy as np
import pyarrow as pa

_SHORT_WINDOWS = (7, 30)
_LONG_WINDOWS = (90, 180, 365)


def windows(days: list[int], amounts: list[str]) -> dict[int, list[str]]:
    """Each window's length, with the amounts that are summed over it."""
    short = dict.fromkeys([*days, *_SHORT_WINDOWS], amounts)
    return short | {length: ["actions"] for length in _LONG_WINDOWS if length not in short}


def in_order(rows: pa.Table) -> pa.Table:
    return rows.take(np.argsort(_places(rows, "real_day")))


def with_history(wanted: pa.Table, logins: pa.Table, summed: dict[int, list[str]], silent_days: int) -> pa.Table:
    """The wanted days that follow a login, with the latest, the comebacks so far and the windows' sums.

    Both tables are `in_order`, and have `person`, `real_day` and `day`.
    """
    logged, places = _places(logins, "day"), _places(wanted, "day")
    first, stop = np.searchsorted(logged, places >> 32 << 32), np.searchsorted(logged, places, "right")
    wanted, places, first, stop = wanted.filter(first < stop), *(array[first < stop] for array in (places, first, stop))
    columns = {
        "real_login_day": logins["real_day"].take(stop - 1),
        "days_since_login": (places - logged[stop - 1]).astype(np.int32),
        "comebacks": _sums(logins["gap_days"].to_numpy() > silent_days, first, stop),
    }
    for length, amounts in summed.items():
        start = np.searchsorted(logged, places - length, "right")
        columns[f"login_days_{length}d"] = stop - start
        columns |= {f"{amount}_{length}d": _sums(logins[amount].to_numpy(), start, stop) for amount in amounts}
    return pa.table(dict(zip(wanted.column_names, wanted.columns, strict=True)) | columns)


def _places(rows: pa.Table, day: str) -> np.ndarray:
    """Person and day as one number, which sorts by both."""
    return (rows["person"].to_numpy().astype(np.int64) << 32) + (1 << 31) + rows[day].cast(pa.int32()).to_numpy()


def _sums(values: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Each slice is summed by itself, so that its rounding does not depend on who else is in the shard."""
    return np.add.reduceat(np.r_[values, 0.0], np.column_stack([start, stop]).ravel())[::2] * (start < stop)
