"""The best design by a model, or the front of several objectives."""

from .front import Front
from .result import Optimum

__all__ = ["Front", "Optimum"]
