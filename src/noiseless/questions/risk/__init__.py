"""Probabilities and quantiles of an output, with their bounds."""

from .result import FailureProbability, Probability, Quantile

__all__ = ["FailureProbability", "Probability", "Quantile"]
