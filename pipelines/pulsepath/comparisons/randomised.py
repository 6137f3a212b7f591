"""Two randomised groups, compared by an interval that holds however often it is read.

The interval is the asymptotic confidence sequence of Waudby-Smith et al., "Time-uniform central limit theory".
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, stdtr, stdtrit

from pulsepath.config.comparisons import ComparisonSettings

BETTER, WORSE, UNCLEAR, TOO_FEW, INVALID = VERDICTS = (
    "better",
    "worse",
    "no clear difference",
    "too few to tell",
    "invalid",
)
_DEFAULTS = ComparisonSettings()
_PLANNED_DAYS = 14
_LEAST_PLANNED_USERS = 1000


@dataclass(frozen=True)
class Comparison:
    """Each field has one value for each comparison made at once. What cannot be worked out is NaN."""

    n_users: np.ndarray
    control_users: np.ndarray
    mean: np.ndarray
    control_mean: np.ndarray
    difference: np.ndarray
    """Treated less control, adjusted for chance differences in what went before."""
    lower: np.ndarray
    upper: np.ndarray
    fixed_lower: np.ndarray
    """Welch's interval and p-value, which hold for one look at a time chosen in advance."""
    fixed_upper: np.ndarray
    p_value: np.ndarray
    verdict: np.ndarray

    def row(self) -> dict[str, Any]:
        """A single comparison as plain values, with None for NaN."""
        values = {field.name: getattr(self, field.name).item() for field in fields(self)}
        return {name: None if isinstance(v, float) and np.isnan(v) else v for name, v in values.items()}


def compare(
    outcome: ArrayLike,
    treated: ArrayLike,
    *,
    before: ArrayLike | None = None,
    probability: ArrayLike | None = None,
    users: ArrayLike | None = None,
    higher_is_better: bool = True,
    planned_users: float = 5000,
    valid: bool = True,
    settings: ComparisonSettings = _DEFAULTS,
) -> Comparison:
    """Rows lie along the last axis; any axes before it hold separate comparisons.

    `before` is something known before the coin was tossed. `probability` is each row's chance of treatment: rows are
    weighted by it, and group sizes that it cannot explain are `invalid`, as is anything when `valid` is false.
    `users` names each row's user, where one can have several rows (one comparison only). The sequence is tightest at
    `planned_users`, which must stay the same from one look to the next.
    """
    values, is_treated = np.broadcast_arrays(np.asarray(outcome, float), np.asarray(treated, bool))
    chance = np.asarray(0.5 if probability is None else probability, float)
    if not (np.isfinite(values).all() and ((chance > 0) & (chance < 1)).all()):
        raise ValueError("Expected finite outcomes, and probabilities strictly between 0 and 1.")
    codes = None if users is None else np.unique(np.asarray(users), return_inverse=True)[1]
    alpha = 1 - settings.confidence

    with np.errstate(divide="ignore", invalid="ignore"):
        test, control = _Group(is_treated / chance, codes), _Group(~is_treated / (1 - chance), codes)
        adjusted = values if before is None else _adjusted(values, np.asarray(before, float), test, control)
        difference = test.mean(adjusted) - control.mean(adjusted)
        error, freedom = _welch(adjusted, test, control, codes)
        margin = error * stdtrit(freedom, 1 - alpha / 2)
        # A small group that has yet to meet a rare large value understates its own spread.
        cautious_error = np.maximum(error, _error_if_alike(adjusted, test, control))
        radius = cautious_error * sequence_multiplier(test.users + control.users, planned_users, alpha)
        p_value = 2 * stdtr(freedom, -np.abs(difference) / error)
        split_p = np.ones_like(difference) if probability is None else _coin_p_value(is_treated, chance)

    is_invalid = (split_p < settings.split_p_value) | (not valid)
    all_alike = (values == values[..., :1]).all(axis=-1)
    too_few = (np.minimum(test.users, control.users) < settings.min_users) | all_alike
    radius = np.where(too_few, np.nan, radius)
    gain = difference if higher_is_better else -difference
    verdict = np.select(
        [is_invalid, too_few, gain > radius, gain < -radius], [INVALID, TOO_FEW, BETTER, WORSE], UNCLEAR
    )
    return Comparison(
        n_users=test.users,
        control_users=control.users,
        mean=test.mean(values),
        control_mean=control.mean(values),
        difference=difference,
        lower=difference - radius,
        upper=difference + radius,
        fixed_lower=difference - margin,
        fixed_upper=difference + margin,
        p_value=p_value,
        verdict=verdict,
    )


def sequence_multiplier(n: ArrayLike, planned: float, alpha: float) -> np.ndarray:
    """The half-width of the confidence sequence after `n` users, in standard errors."""
    scale = -2 * np.log(alpha)
    information = np.asarray(n) * (scale + np.log(scale + 1)) / planned
    return np.sqrt((1 + 1 / information) * (np.log1p(information) + scale))


def planned_size(entry_days: ArrayLike) -> int:
    """The users of an experiment's first two weeks, from each one's day since it began. No outcome has a say in it."""
    return max(int((np.asarray(entry_days) < _PLANNED_DAYS).sum()), _LEAST_PLANNED_USERS)


def split_p_value(counts: ArrayLike, shares: ArrayLike) -> float:
    """The chance of group sizes at least this far from the intended shares, by Pearson's test."""
    seen, intended = np.asarray(counts, float), np.asarray(shares, float)
    if len(seen) < 2 or not seen.any():
        return 1.0
    expected = seen.sum() * intended / intended.sum()
    return float(chdtrc(len(seen) - 1, ((seen - expected) ** 2 / expected).sum()))


def _coin_p_value(is_treated: np.ndarray, chance: np.ndarray) -> np.ndarray:
    variance = np.broadcast_to(chance * (1 - chance), is_treated.shape).sum(axis=-1)
    return chdtrc(1, (is_treated - chance).sum(axis=-1) ** 2 / variance)


class _Group:
    def __init__(self, weights: np.ndarray, codes: np.ndarray | None) -> None:
        self.users = np.asarray(np.count_nonzero(_by_user(weights, codes), axis=-1))
        self.weights = weights / weights.sum(axis=-1, keepdims=True)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.users > 0, (self.weights * values).sum(axis=-1), np.nan)

    def centred(self, values: np.ndarray) -> np.ndarray:
        return values - self.mean(values)[..., None]

    def influence(self, values: np.ndarray) -> np.ndarray:
        """Each row's part in the error of the mean, scaled so that the squares add up to its variance."""
        return self.weights * self.centred(values) * np.sqrt(self.users / (self.users - 1))[..., None]


def _by_user(rows: np.ndarray, codes: np.ndarray | None) -> np.ndarray:
    return rows if codes is None else np.bincount(codes, rows)


def _adjusted(values: np.ndarray, before: np.ndarray, *groups: _Group) -> np.ndarray:
    """The outcomes less what the past predicts of them, by one slope for both groups."""
    before = np.nan_to_num(before)
    before = before - before[..., :1]  # so that a constant is exactly zero
    parts = [(group.weights * group.users[..., None] * group.centred(before), group) for group in groups]
    joint, spread = (sum((part * g.centred(x)).sum(axis=-1) for part, g in parts) for x in (values, before))
    return values - np.where(spread > 0, joint / spread, 0)[..., None] * before


def _welch(values: np.ndarray, test: _Group, control: _Group, codes: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """The standard error of the difference, and its degrees of freedom."""
    one, other = (_by_user(group.influence(values), codes) for group in (test, control))
    first, second = (one**2).sum(axis=-1), (other**2).sum(axis=-1)
    freedom = (first + second) ** 2 / (first**2 / (test.users - 1) + second**2 / (control.users - 1))
    return np.sqrt(((one - other) ** 2).sum(axis=-1)), freedom


def _error_if_alike(values: np.ndarray, test: _Group, control: _Group) -> np.ndarray:
    """The standard error if both groups were drawn from one population."""
    squares = (values - values.sum(axis=-1, keepdims=True) / values.shape[-1]) ** 2
    variance = squares.sum(axis=-1) / (values.shape[-1] - 1)
    return np.sqrt(variance * (test.weights**2 + control.weights**2).sum(axis=-1))
