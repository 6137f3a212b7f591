"""Markov chains over screens, and types of session as a mixture of such chains."""

from pulsepath.navigation.estimators import MarkovChain, MarkovMixture
from pulsepath.navigation.orders import compare_orders

__all__ = ["MarkovChain", "MarkovMixture", "compare_orders"]
