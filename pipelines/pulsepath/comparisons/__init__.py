"""Comparing groups of users: the arms of an experiment, contacted and held out, before and after a release."""

from pulsepath.comparisons.randomised import VERDICTS, Comparison, compare, split_p_value

__all__ = ["VERDICTS", "Comparison", "compare", "split_p_value"]
