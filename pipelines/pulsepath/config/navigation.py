"""Settings of the navigation step."""

from typing import Annotated, Literal

from pydantic import Field

from pulsepath.config.section import Section

ClusterCount = Annotated[int, Field(ge=1, le=50)]


class ClusterSettings(Section):
    """How sessions are sorted into types."""

    n_clusters: ClusterCount | Literal["auto"] = "auto"
    """The number of session types, or `auto` to choose it by `criterion`."""

    max_clusters: ClusterCount = 10
    """The most types that `auto` may choose."""

    criterion: Literal["bic", "held_out"] = "bic"
    """How `auto` chooses: by BIC, or by the likelihood of a quarter of the sessions kept out of the fit."""

    algorithm: Literal["hard", "soft"] = "hard"
    """`hard` gives a session wholly to the chain under which it is most likely; `soft` shares it among the chains."""

    n_init: int = Field(default=3, ge=1, le=100)
    """Random starts for each attempt to split a type in two, beside one start by the screens viewed."""

    smoothing: float = Field(default=1.0, gt=0)
    """Pseudo-visits added to each screen of each type's chain, spread as in the chain of all sessions."""

    sample_size: int = Field(default=20_000, ge=100, le=1_000_000)
    """The most sessions that the search for types looks at. Every session is classified."""


class NavigationSettings(Section):
    """Chains of screens, and types of session."""

    window_days: int | None = Field(default=None, ge=1, le=36_500)
    """Chains, types and profiles describe the sessions begun in this many days up to the run's. Unset: all history."""

    collapse_repeats: bool = False
    """Count consecutive views of one screen as one."""

    fold_ids: bool = True
    """Fold the ids in screens' names, so that `/patients/17/results?tab=2` is `/patients/:id/results`."""

    max_screens: int = Field(default=200, ge=1, le=1000)
    """The most viewed screens keep their names, up to this many. The rest are pooled as `(other)`."""

    change_days: int = Field(default=7, ge=1, le=366)
    """`transition_changes` compares this many latest days with as many before them."""

    search_growth: float = Field(default=0.25, ge=0)
    """Search for types afresh, and reclassify all sessions, once the sessions since the last search come to this
    share of those that it covered. Other nights start from last night's types."""

    clusters: ClusterSettings = ClusterSettings()
    """How sessions are sorted into types."""
