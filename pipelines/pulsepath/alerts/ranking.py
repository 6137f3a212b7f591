"""Who can still be won back, in what order, and on which list. Tables in, tables out."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pulsepath.churn.silences import silent_so_far
from pulsepath.churn.user_days import UserDays
from pulsepath.config.alerts import AlertSettings

_HALF_ESTABLISHED = 10  # login days
_LEAST_RISE = 0.01


def as_people(rows: UserDays, probability: ArrayLike, earlier_probability: ArrayLike) -> pd.DataFrame:
    """Past user-days, with the columns that the rule reads."""
    silence = silent_so_far(rows)
    people = rows.select(["login_days", "personal_churn_days", "segment_gap_days"]).reset_index(drop=True)
    return people.assign(
        observed_silent_days=silence,
        certain_silent_days=silence,
        churn_probability=probability,
        earlier_probability=earlier_probability,
    )


def usual_gap_days(people: pd.DataFrame) -> pd.Series:
    return people["personal_churn_days"].astype(float).fillna(people["segment_gap_days"].astype(float))


def qualifies(people: pd.DataFrame, settings: AlertSettings, silent_days: int) -> pd.Series:
    """People with a habit, who are unusually silent and at some risk, and are not yet all but gone."""
    spent, risk = people["observed_silent_days"] / silent_days, people["churn_probability"]
    return (
        (people["login_days"] >= settings.min_login_days)
        & (people["certain_silent_days"] >= usual_gap_days(people).clip(lower=settings.min_silent_days))
        & ~(risk < settings.min_risk)
        & (spent <= np.where(risk >= settings.gone_risk, settings.gone_silent_share, settings.max_silent_share))
    )


def priority(people: pd.DataFrame, silent_days: int) -> pd.Series:
    """The rule: a regular whose risk has just risen, with time left, comes first."""
    established = people["login_days"] / (people["login_days"] + _HALF_ESTABLISHED)
    time_left = 1 - people["observed_silent_days"] / silent_days
    rise = (people["churn_probability"] - people["earlier_probability"]).fillna(0).clip(lower=_LEAST_RISE)
    return established * time_left * rise


def rank(people: pd.DataFrame, settings: AlertSettings, silent_days: int) -> pd.DataFrame:
    """Those who qualify, in the rule's order, with `usual_gap_days`."""
    people = people.assign(usual_gap_days=usual_gap_days(people), priority=priority(people, silent_days))
    return people[qualifies(people, settings, silent_days)].sort_values("priority", ascending=False, kind="stable")


def by_gain(ranked: pd.DataFrame, gains: pd.Series) -> pd.DataFrame:
    """In the order of `gains`, by user, and without those whom contact is likelier to drive away than to bring back."""
    people = ranked.assign(expected_gain=ranked["user_id"].map(gains))
    return people[people["expected_gain"] > 0].sort_values("expected_gain", ascending=False, kind="stable")


def deal(ranked: pd.DataFrame, sizes: dict[str, int]) -> pd.DataFrame:
    """Gives each a `list` and a `rank`. Those held out are from above the same cut, and take no place."""
    contacted, ends = ~ranked["held_out"], np.cumsum(list(sizes.values()))
    place = (contacted.cumsum() - contacted).to_numpy()
    place = place[place < ends[-1]]
    which = np.searchsorted(ends, place, side="right")
    return ranked.iloc[: len(place)].assign(list=np.array(list(sizes))[which], rank=place - np.r_[0, ends][which] + 1)
