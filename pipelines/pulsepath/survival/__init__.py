"""Survival forests for left-truncated, right-censored data, with the curves and metrics that go with them."""

from pulsepath.survival.forest import (
    ConditionalSurvivalForest,
    LTRCConditionalForest,
    LTRCRelativeRiskForest,
    SurvivalForest,
)
from pulsepath.survival.metrics import brier_score, concordance, integrated_brier_score
from pulsepath.survival.nonparametric import Curve, kaplan_meier, logrank_scores, nelson_aalen
from pulsepath.survival.out_of_bag import oob_error, permutation_importance, tune_max_features
from pulsepath.survival.outcomes import SurvivalInputError, survival_target

__all__ = [
    "ConditionalSurvivalForest",
    "Curve",
    "LTRCConditionalForest",
    "LTRCRelativeRiskForest",
    "SurvivalForest",
    "SurvivalInputError",
    "brier_score",
    "concordance",
    "integrated_brier_score",
    "kaplan_meier",
    "logrank_scores",
    "nelson_aalen",
    "oob_error",
    "permutation_importance",
    "survival_target",
    "tune_max_features",
]
