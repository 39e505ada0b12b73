"""The paper's objects: spectra, degrees of freedom, bounds, worst cases and their duals."""

from .bounds import RunsNeeded
from .density import OptimalDensity
from .features import FeatureMap
from .modes import Decay
from .spectrum import Spectrum, spectrum
from .worst import WorstCase

__all__ = [
    "Decay",
    "FeatureMap",
    "OptimalDensity",
    "RunsNeeded",
    "Spectrum",
    "WorstCase",
    "spectrum",
]
