"""Kernels: immutable values that add, multiply and scale."""

from .base import Constant, Kernel, Product, Sum
from .brownian import Brownian
from .custom import Custom, Formula
from .radial import Gaussian, InverseQuadratic, Matern
from .structure import Projected, Tensor, Warp, Warped, Weighted

__all__ = [
    "Brownian",
    "Constant",
    "Custom",
    "Formula",
    "Gaussian",
    "InverseQuadratic",
    "Kernel",
    "Matern",
    "Product",
    "Projected",
    "Sum",
    "Tensor",
    "Warp",
    "Warped",
    "Weighted",
]
