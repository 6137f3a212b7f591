"""Builds `contact_effect`: whether contact brings people back, by the comparison that experiments use."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import ndtri

from pulsepath.comparisons import compare
from pulsepath.comparisons.randomised import TOO_FEW, UNCLEAR, sequence_multiplier
from pulsepath.config import Config
from pulsepath.engine.run import Run

_PLANNED_USERS = 1000  # where the interval is tightest: some weeks of a short list
_POWER = 0.8
_SUGGESTED_HOLDOUT = 0.2
_INTERVALS = ("difference", "lower", "upper", "fixed_lower", "fixed_upper")


def build(run: Run) -> None:
    tosses = run.db.execute(run.render_file("contact_effect/first_tosses.sql")).df()
    groups = list(tosses.groupby(["breakdown", "segment"])) or [(("all", "all"), tosses)]
    rows = [{"breakdown": name, "segment": value, **_effect(group, run.config)} for (name, value), group in groups]
    run.write("contact_effect", pa.Table.from_pylist(rows))


def _effect(tosses: pd.DataFrame, config: Config) -> dict[str, object]:
    found = compare(
        tosses["returned"],
        tosses["treated"],
        before=tosses["recency"],
        probability=tosses["probability"],
        planned_users=_PLANNED_USERS,
        settings=config.comparisons,
    ).row()
    verdict = found["verdict"]
    return {
        "n_contacted": found["n_users"],
        "n_held_out": found["control_users"],
        "contacted_rate": found["mean"],
        "held_out_rate": found["control_mean"],
        **{name: None if verdict == TOO_FEW else found[name] for name in _INTERVALS},
        "verdict": verdict,
        "n_more_needed": _more_needed(tosses, config) if verdict in (TOO_FEW, UNCLEAR) else None,
    }


def _more_needed(tosses: pd.DataFrame, config: Config) -> int:
    """Until the confidence sequence would leave out zero, four times in five."""
    rate = (tosses["returned"].sum() + 5) / (len(tosses) + 10)
    chance = tosses["probability"] if len(tosses) else 1 - (config.alerts.holdout_share or _SUGGESTED_HOLDOUT)
    variance = rate * (1 - rate) * np.mean(1 / (chance * (1 - chance)))
    sizes = np.geomspace(2 * config.comparisons.min_users, 1e9, 2000).round()
    errors = sequence_multiplier(sizes, _PLANNED_USERS, 1 - config.comparisons.confidence) + ndtri(_POWER)
    too_small = errors * np.sqrt(variance / sizes) > config.alerts.gain_to_detect
    return max(0, int(sizes[min(too_small.sum(), len(sizes) - 1)]) - len(tosses))
