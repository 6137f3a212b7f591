"""Markov chains over screens, and types of session as a mixture of such chains."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pulsepath.navigation.estimators import MarkovChain, MarkovMixture
    from pulsepath.navigation.orders import compare_orders

__all__ = ["MarkovChain", "MarkovMixture", "compare_orders"]


def __getattr__(name: str) -> object:
    """Imported on first use, since the nightly step and the report need no scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".orders" if name == "compare_orders" else ".estimators", __name__), name)
