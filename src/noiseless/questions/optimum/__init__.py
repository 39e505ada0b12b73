"""The best design by a model, or the front of two objectives."""

from .result import Front, Optimum

__all__ = ["Front", "Optimum"]
