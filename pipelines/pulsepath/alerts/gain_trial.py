"""Whether the model of gains orders people better than the rule does, judged on people whom it has not seen."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from pulsepath.alerts.gain import Design, GainModel, Tosses
from pulsepath.churn.scores import standard_error

_FOLDS = 4
_TOP = 0.2


class Trial(NamedTuple):
    top_gain: float
    rule_top_gain: float
    advantage: float
    standard_error: float


def cross_fitted(design: Design, features: pd.DataFrame, tosses: Tosses) -> np.ndarray:
    """As `GainModel.chances`, each from a fit to other users."""
    chances = np.empty((2, len(features)))
    for fold in range(_FOLDS):
        held = tosses.users % _FOLDS == fold
        chances[:, held] = GainModel.fit(design, features[~held], tosses.only(~held)).chances(features[held])
    return chances


def against_rule(chances: np.ndarray, priority: np.ndarray, tosses: Tosses) -> Trial:
    """Compares the areas under the two Qini curves, on doubly robust scores: each row's is its gain, plus noise."""
    left_alone, contacted = chances
    treated, probability = tosses.treated, tosses.probability
    surprise = tosses.returned - np.where(treated, contacted, left_alone)
    scores = contacted - left_alone + surprise * (treated - probability) / (probability * (1 - probability))
    by_model, by_rule = (rankdata(order, "ordinal") / len(order) for order in (contacted - left_alone, priority))
    lead = (by_model - by_rule) * (scores - scores.mean())
    top, rule_top = (float(scores[order > 1 - _TOP].mean()) for order in (by_model, by_rule))
    return Trial(top, rule_top, float(lead.mean()), standard_error(lead, tosses.users))
