"""`pulsepath evaluate`: the paper's protocol for the lifetime forests, and a forward backtest of the risk model."""

from pulsepath.evaluation.text import summary

__all__ = ["summary"]
