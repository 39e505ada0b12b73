"""A kernel's spectrum on a domain, and everything in the paper that follows from it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arguments import as_points, number, whole
from ..compute import memory
from ..compute.doubledouble import Precision, rounded
from ..domains import Domain, as_domain
from ..errors import InputError, warn
from ..kernels import Kernel
from ..kernels.custom import as_kernel
from . import bounds, smoothness
from .density import OptimalDensity, positive_at
from .estimator import PointsAndRidge
from .leverage import Leverage, degrees_of_freedom, warn_if_extrapolated
from .modes import Decay, Modes, modes_of
from .pointwise import PowerFunction
from .power import power_kernel
from .worst import WorstCase, worst_case

Function = Callable[[np.ndarray], Any]  # of all the points at once, as an (n, d) array


def spectrum(kernel: Any, domain: Any, nodes: int = 2048) -> "Spectrum":
    """The eigenpairs of T f = the integral of k(., y) f(y) over the domain's measure rho.

    They are in closed form where one is known. Otherwise `nodes` sets the resolution.
    """
    kernel, domain, nodes = as_kernel(kernel), as_domain(domain), whole(nodes, "nodes", least=128)
    memory.require(40.0 * nodes**2, f"nodes: a spectrum on {nodes}", "use fewer")
    ends = [each.ends for each in domain.inputs if domain.is_bounded]
    corners = np.transpose(ends) if ends else domain.sample(64)
    try:
        kernel(corners)
    except InputError as error:
        raise InputError(f"kernel and domain do not match: {error}") from error
    return Spectrum(modes_of(kernel, domain, nodes))


class Spectrum:
    """Errors are squared L2(rho) norms. `ridge` is the paper's lambda, and `s` its smoothness.

    A `density` is the paper's p: None for rho itself, "optimal" for p*, or a function of points.
    """

    def __init__(self, modes: Modes) -> None:
        self._modes = modes
        self.kernel: Kernel = modes.kernel
        self.domain: Domain = modes.domain

    def __repr__(self) -> str:
        count = "all" if np.isinf(self.resolved) else self.resolved
        return f"<Spectrum of {self.kernel}: {self.method}; {count} modes resolved; {self.decay}>"

    @property
    def method(self) -> str:
        return self._modes.method

    @property
    def resolved(self) -> float:
        """How many eigenvalues are known to within one per cent; infinite for a closed form."""
        return self._modes.resolved

    @property
    def decay(self) -> Decay:
        return self._modes.decay

    def eigenvalues(self, k: int) -> np.ndarray:
        """The k largest, falling, with multiplicity."""
        return self._modes.values(self._count(k, "k"))

    def eigenvalue_errors(self, k: int) -> np.ndarray:
        """An estimate of the relative error of each: its change from a coarser discretisation."""
        return self._modes.errors(self._count(k, "k"))

    def eigenfunctions(self, k: int) -> Callable[[Any], np.ndarray]:
        """The function from n points to the (n, k) values of e_1, ..., e_k."""
        k = self._count(k, "k")

        def functions(points: Any) -> np.ndarray:
            x = self._inside(points, fewest=0)
            return rounded(self._modes.functions(k, x, Precision.FLOAT64))

        return functions

    def coefficients(self, f: Function, k: int) -> np.ndarray:
        """<f, e_j> for the first k modes, by quadrature."""
        return smoothness.coefficients(self._modes, f, self._count(k, "k"), max(2**15, 16 * k))

    def norm(self, f: Function, s: float = 1) -> float:
        """An estimate of the H^s norm (Definition 2.1); infinite if s >= `smoothness(f)`."""
        return smoothness.SquaredCoefficients.of(self._modes, f).norm(number(s, "s", -np.inf))

    def smoothness(self, f: Function) -> float:
        """An estimate of the s up to which f lies in H^s, from the decay of its coefficients."""
        return smoothness.SquaredCoefficients.of(self._modes, f).smoothness

    def power_kernel(self, s: float) -> Kernel:
        """k_s = sum_j mu_j^s e_j e_j. Interpolation with it is the best estimator on H^s."""
        return power_kernel(self._modes, self._summable(s))

    def dof(self, ridge: float, s: float = 1) -> float:
        """N^s(lambda), the sum over all modes of (mu_j / (mu_j + lambda))^s."""
        return degrees_of_freedom(self._modes, self._ridge(ridge), number(s, "s"))

    def max_dof(self, ridge: float, s: float = 1, density: Any = None) -> float:
        """F_p^s(lambda) of equation (7)."""
        bounds.check_density(density, self._modes)
        ridge, s = self._ridge(ridge), number(s, "s")
        return bounds.max_degrees_of_freedom(self._modes, ridge, s, density)

    def optimal_density(self, ridge: float, s: float = 1) -> OptimalDensity:
        """p*, relative to rho. Call it on points, or draw from it with `.sample(n, seed)`."""
        return OptimalDensity(Leverage(self._modes, self._ridge(ridge), self._summable(s)))

    def safe_ridge(self, n: int, delta: float = 0.05, s: float = 1, density: Any = None) -> float:
        """lambda_n, the least ridge that satisfies (9); infinite if none does."""
        n, delta, s = whole(n, "n"), number(delta, "delta", 0, 1), self._summable(s)
        bounds.check_density(density, self._modes)
        ridge = bounds.safe_ridge(self._modes, n, delta, s, density)
        warn_if_extrapolated(self._modes, ridge)
        return ridge

    def upper_bound(self, n: int, delta: float = 0.05, s: float = 1, density: Any = None) -> float:
        """Theorem 3.3: with probability 1 - delta, error <= this |f|^2, in H^min(s, 2)."""
        return 16 * self.safe_ridge(n, delta, s, density) ** min(s, 2)

    def lower_bound(self, n: int, s: float = 1) -> float:
        """Theorem 3.4: on n points no estimator has a worst case below mu_(n+1)^s."""
        n, s = whole(n, "n", least=0), self._summable(s)
        if n >= self._modes.available:  # the eigenvalue is zero, or too small to compute
            return 0.0
        self._count(n + 1, "n")
        return float(np.exp(s * self._modes.log_value(n)))

    def runs_needed(
        self, tol: float, delta: float = 0.05, s: float = 1, density: Any = None
    ) -> bounds.RunsNeeded:
        """The two theorems solved for n, for a squared error of `tol` on the unit ball."""
        tol, delta, s = number(tol, "tol"), number(delta, "delta", 0, 1), self._summable(s)
        bounds.check_density(density, self._modes)
        warn_if_extrapolated(self._modes, bounds.ridge_for(tol, s))
        return bounds.runs_needed(self._modes, tol, delta, s, density)

    def worst_case(
        self, points: Any, s: float = 1, ridge: float = 0, density: Any = None, tol: float = 1e-3
    ) -> WorstCase:
        """Proposition 4.4: the largest error of the fit (6) on these points, over |f| <= 1 in H^s.

        `tol` is the relative width to aim for. The density may also be its values at the points.
        """
        s, tol = self._summable(s), number(tol, "tol")
        return worst_case(self._modes, self._design(points, s, ridge, density), s, False, tol)

    def best_estimator(self, points: Any, s: float = 1, tol: float = 1e-3) -> WorstCase:
        """Proposition 4.7: the least worst case of any estimator that sees only these points."""
        s, tol = self._summable(s), number(tol, "tol")
        return worst_case(self._modes, self._design(points, s, 0, None), s, True, tol)

    def power_function(
        self, points: Any, s: float = 1, ridge: float = 0, density: Any = None
    ) -> PowerFunction:
        """P, for which |f(x) - fit(x)| <= P(x) |f| with the norm of H^s. It is not squared."""
        space = self.power_kernel(s)
        return PowerFunction(self.kernel, space, self._design(points, s, ridge, density))

    def _count(self, k: int, name: str) -> int:
        k, modes = whole(k, name), self._modes
        if k > modes.available:
            raise InputError(
                f"{name}: {k} modes are needed, but only {modes.available:.0f} could be computed; "
                f"the rest are lost in rounding, or need more nodes"
            )
        if k > modes.resolved:
            warn(f"only {modes.resolved} of the {k} modes are resolved; more nodes would help")
        return k

    def _ridge(self, ridge: float) -> float:
        ridge = number(ridge, "ridge")
        warn_if_extrapolated(self._modes, ridge)
        return ridge

    def _summable(self, s: float) -> float:
        s = number(s, "s")
        if s < 1 and not self._modes.is_summable(s):
            raise InputError(
                f"s must exceed 1/t = {1 / self.decay.t:.3g}, not {s:g}: the sum of mu_j^s "
                f"diverges (Assumption 2), and functions in H^s have no values at points"
            )
        return s

    def _inside(self, points: Any, fewest: int = 1) -> np.ndarray:
        x = as_points(points, self.domain.dim)
        if len(x) < fewest:
            raise InputError("points: at least one is needed")
        if (outside := np.flatnonzero(~self.domain.contains(x))).size:
            raise InputError(
                f"points: row {outside[0] + 1}, {x[outside[0]]}, is outside the domain"
            )
        return x

    def _design(self, points: Any, s: float, ridge: float, density: Any) -> PointsAndRidge:
        x, ridge = np.array(self._inside(points)), number(ridge, "ridge", closed=True)
        memory.require(200.0 * len(x) ** 2, f"points: analysing {len(x)} of them", "use fewer")
        if bounds.is_optimal(density):  # without a ridge the weights cancel
            density = self.optimal_density(ridge, min(s, 1)) if ridge else None
        return PointsAndRidge.of(self.kernel, x, len(x) * ridge * positive_at(density, x))
