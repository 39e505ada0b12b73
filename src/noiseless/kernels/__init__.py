"""Kernels: immutable values that add, multiply and scale."""

from .base import Constant, Kernel, Product, Sum
from .brownian import Brownian
from .custom import Custom, Formula
from .interval import BrownianBridge, IteratedBrownian, PeriodicSobolev, Poisson, VonMises
from .mehler import Mehler
from .radial import Gaussian, InverseQuadratic, Matern
from .sphere import SphereDistance, SphereExponential, SphereInverseMultiquadric
from .structure import Linear, Projected, Tensor, Warp, Warped, Weighted

__all__ = [
    "Brownian",
    "BrownianBridge",
    "Constant",
    "Custom",
    "Formula",
    "Gaussian",
    "InverseQuadratic",
    "IteratedBrownian",
    "Kernel",
    "Linear",
    "Matern",
    "Mehler",
    "PeriodicSobolev",
    "Poisson",
    "Product",
    "Projected",
    "SphereDistance",
    "SphereExponential",
    "SphereInverseMultiquadric",
    "Sum",
    "Tensor",
    "VonMises",
    "Warp",
    "Warped",
    "Weighted",
]
