"""Eigenvalues and eigenfunctions: in closed form where one is known, else numerically."""

from ...domains import Box, Domain, Normal, Sphere
from ...kernels import (
    Brownian,
    BrownianBridge,
    Gaussian,
    IteratedBrownian,
    Kernel,
    Matern,
    PeriodicSobolev,
    Poisson,
    SphereDistance,
    SphereExponential,
    SphereInverseMultiquadric,
    VonMises,
)
from .base import Decay, Modes
from .harmonics import Harmonics
from .hermite import Hermite
from .interval import Exponential, Fourier, Sines
from .numerical import Numerical
from .products import Products

__all__ = ["Decay", "Modes", "modes_of"]


def modes_of(kernel: Kernel, domain: Domain, nodes: int) -> Modes:
    if domain.dim > 1 and domain.is_product and (factors := kernel.per_input(domain.dim)):
        pairs = [(factor, domain.axis(k)) for k, factor in enumerate(factors)]
        # Equal factors share their work. A kernel need not be hashable, so search the list.
        found = [modes_of(factor, axis, nodes) for factor, axis in pairs]
        return Products(kernel, domain, tuple(found[pairs.index(pair)] for pair in pairs))
    return _closed_form(kernel, domain) or Numerical(kernel, domain, nodes)


def _closed_form(kernel: Kernel, domain: Domain) -> Modes | None:
    match kernel, domain:
        case SphereDistance() | SphereExponential() | SphereInverseMultiquadric(), Sphere():
            return Harmonics(kernel, domain)
        case Gaussian(), Normal():
            return Hermite(kernel, domain)
    if not isinstance(domain, Box) or domain.dim > 1 or domain.log or not domain.is_product:
        return None
    low, high = domain.bounds[0]
    match kernel:
        case Brownian() if low == 0:
            return Sines(kernel, domain)
        case BrownianBridge() if (low, high) == (0, 1):
            return Sines(kernel, domain)
        case IteratedBrownian() if (low, high) == (0, kernel.length):
            return Sines(kernel, domain)
        case PeriodicSobolev() | Poisson() | VonMises() if high - low == 1:
            return Fourier(kernel, domain)
        case Matern(nu=0.5):
            return Exponential(kernel, domain)
    return None
