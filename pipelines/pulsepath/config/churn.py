"""Settings of the churn models and of `pulsepath evaluate`."""

from typing import Annotated, Literal

from pydantic import Field

from pulsepath.config.section import Section

DEFAULT_SILENT_DAYS = 31
SILENT_DAYS_RANGE = (2, 200)


class EvaluationSettings(Section):
    """What `pulsepath evaluate` runs."""

    rounds: int = Field(default=25, ge=1, le=200)
    """Bootstrap rounds of the lifetime protocol, each with its own split by user."""
    test_share: float = Field(default=0.25, ge=0.05, le=0.5)
    """Share of users on whom a lifetime forest is scored, and not fitted. The night's choice of one uses it too."""
    top_features: int = Field(default=30, ge=1)
    """How many of the most important features the final lifetime models keep."""
    max_rows: int = Field(default=100_000, ge=1_000, le=5_000_000)
    """Most intervals that an LTRC forest is fitted to in one round. Each round draws its users afresh."""
    forecasts: int = Field(default=4, ge=1, le=52)
    """Past days on which the backtest trains and forecasts."""
    forecast_spacing_days: int = Field(default=30, ge=1)
    """Days between the backtest's forecasts. The last is the latest whose outcome is known."""


class ChurnSettings(Section):
    """What counts as churn, and how much work a night spends on the models."""

    silent_days: (
        Annotated[int, Field(ge=SILENT_DAYS_RANGE[0], le=SILENT_DAYS_RANGE[1])] | Literal["ecdf_exo", "rcmm"]
    ) = DEFAULT_SILENT_DAYS
    """Consecutive silent days after which a user has churned. `"ecdf_exo"` or `"rcmm"` takes the whole population's
    figure from `churn_definitions`, and 31 while that has none."""
    max_unobserved_days: int = Field(default=7, ge=0, le=60)
    """An outcome waits for up to this many unobserved days. With more, it is unknown: it teaches no model, and scores
    no forecast or contact."""
    training_days: int = Field(default=730, ge=30)
    """How far back the risk models draw their training days. Recent days are drawn more often."""
    max_training_rows: int = Field(default=40_000, ge=1_000, le=5_000_000)
    """Most rows that any model is trained on. This bounds a night's cost."""
    trees: int = Field(default=50, ge=5, le=2_000)
    """Trees in each forest."""
    tree_share: float = Field(default=0.632, gt=0, le=1)
    """Share of users that each tree draws."""
    curve_confidence: float = Field(default=0.95, ge=0.5, lt=1)
    """The level of the limits in `survival_curves`."""
    min_users: int = Field(default=50, ge=10)
    """With fewer users to learn from, no model is fitted and no probability is published."""
    min_churners: int = Field(default=20, ge=5)
    """Likewise with fewer users seen to churn, or fewer seen to come back."""
    max_model_age_days: int = Field(default=14, ge=0)
    """A served model that no newer one has matched is replaced anyway once it is older than this."""
    lifetime_interval: Literal["day", "week", "month"] = "week"
    """How often a user's features are renewed in the LTRC lifetime forests."""
    lifetime_model: Literal["best", "csf", "ltrc_cif", "ltrc_rrf"] = "best"
    """The forest behind `user_lifetimes`. `"best"` has the lowest integrated Brier score with features frozen."""
    drift_tolerance: float = Field(default=0.05, gt=0, lt=1)
    """The run warns when matured forecasts miss the real churn rate, or their trial's Brier score, by more than this
    and by more than chance explains."""
    evaluation: EvaluationSettings = EvaluationSettings()
    """What `pulsepath evaluate` runs."""

    @property
    def follows_a_definition(self) -> bool:
        return isinstance(self.silent_days, str)
