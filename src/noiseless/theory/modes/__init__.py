"""Eigenvalues and eigenfunctions: in closed form where one is known, else numerically."""

from ...data.inputs import NormalInput, Uniform
from ...domains import Domain, Sphere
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
    """The table of known spectra. Each is of one kernel under one measure."""
    match kernel, domain.inputs if domain.is_product else domain:
        case SphereDistance() | SphereExponential() | SphereInverseMultiquadric(), Sphere():
            return Harmonics(kernel, domain)
        case Gaussian(), [NormalInput() as normal]:
            return Hermite(kernel, domain, normal)
        case Brownian(), [Uniform(0, _)]:
            return Sines(kernel, domain)
        case BrownianBridge(), [Uniform(0, 1)]:
            return Sines(kernel, domain)
        case IteratedBrownian(length=length), [Uniform(0, high)] if high == length:
            return Sines(kernel, domain)
        case PeriodicSobolev() | Poisson() | VonMises(), [Uniform(low, high)] if high - low == 1:
            return Fourier(kernel, domain)
        case Matern(nu=0.5), [Uniform()]:
            return Exponential(kernel, domain)
    return None
