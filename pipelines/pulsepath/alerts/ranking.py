"""Who can still be won back, and in what order. Tables in, tables out."""

import pandas as pd

from pulsepath.config.alerts import AlertSettings

_HALF_ESTABLISHED = 10  # login days
_LEAST_RISE = 0.01


def rank(people: pd.DataFrame, settings: AlertSettings, silent_days: int, observed_days: int) -> pd.DataFrame:
    """Those whom an ECDF indicator flags, best first, with `usual_gap_days`.

    Only the last `observed_days` of a silence count: before them the feed was down, and anyone may have been back.
    """
    people = people.assign(usual_gap_days=people["personal_churn_days"].fillna(people["segment_gap_days"]))
    silence = people["days_since_login"]
    eligible = (
        (people["login_days"] >= settings.min_login_days)
        & (silence < silent_days)
        & (silence.clip(upper=observed_days) >= people["usual_gap_days"].clip(lower=settings.min_silent_days))
    )
    established = people["login_days"] / (people["login_days"] + _HALF_ESTABLISHED)
    time_left = 1 - silence / silent_days
    rise = (people["churn_probability"] - people["earlier_probability"]).fillna(0).clip(lower=_LEAST_RISE)
    ranked = people.assign(priority=established * time_left * rise)[eligible]
    return ranked.sort_values(["priority", "user_id"], ascending=[False, True])


def reason(usual_gap_days: int, days_since_login: int, own_rhythm: bool) -> str:
    usual = "1 day" if usual_gap_days == 1 else f"{usual_gap_days} days"
    return f"{'' if own_rhythm else 'others are '}usually back within {usual}; silent for {days_since_login}"
