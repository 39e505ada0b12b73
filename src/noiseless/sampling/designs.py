"""Designs: where to run before anything is known."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arguments import choice, whole
from ..compute.threads import serial_blas
from ..data.coding import decode
from ..domains import Domain, as_domain, default_names
from ..errors import InputError, warn
from ..expansions.covariance import Covariance
from ..kernels import Kernel, Matern
from ..kernels.custom import as_kernel
from ..region.neighbours import farthest
from .cholesky import Factor, at_random, largest
from .exchange import exchanged
from .pool import Pool, unit_coordinates

METHODS = ("auto", "random", "sobol", "leverage", "rpcholesky", "greedy", "exchange")

_MOST_EXCHANGED = 500  # the work grows as n^3
_MOST_PIVOTED = 2000


@dataclass(frozen=True, eq=False)
class Design:
    """Points to run. `np.asarray` of a design gives them."""

    codes: np.ndarray = field(repr=False)  # (n, d): the points, with each level as its position
    method: str
    domain: Domain
    density: np.ndarray | None = field(default=None, repr=False)  # p at the points, for `fit`
    ridge: float | None = None  # the lambda for which that density is optimal

    @property
    def points(self) -> np.ndarray:
        """(n, d). If an input is a category, it is an array of objects, with the levels' names."""
        return decode(self.codes, self.domain.kinds)

    def __len__(self) -> int:
        return len(self.codes)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.points, dtype, copy=copy)

    def named_columns(self) -> dict[str, np.ndarray] | None:
        """The points by input, if the domain names them."""
        if self.domain.names == default_names("x", self.domain.dim):
            return None
        return dict(zip(self.domain.names, self.points.T, strict=True))


def design(
    domain: Any,
    n: int,
    kernel: Any = None,
    seed: int = 0,
    *,
    method: str = "auto",
    ridge: float | None = None,
) -> Design:
    """n points of the domain at which to run the simulation.

    Args:
        domain: A `Box` or its bounds, a `Normal`, the `Sphere`, or a `Cloud` of candidates.
        n: How many points.
        kernel: The kernel that will be fitted. Without one, the points suit the default fit.
        seed: Governs every random choice.
        method: "random" draws from rho, and "sobol" fills it evenly. "leverage" draws from the
            paper's p* and gives its values as `density`. "rpcholesky" draws each point in
            proportion to the variance that is left, and "greedy" takes the largest. "exchange"
            then moves the points to lower the mean variance. "auto" is "sobol" in a box with no
            kernel, and otherwise the best that n allows.
        ridge: The lambda of p*, for "leverage". By default it is the eigenvalue mu_(n/2).
    """
    domain, n, seed = as_domain(domain), whole(n, "n"), whole(seed, "seed", 0)
    kernel = None if kernel is None else as_kernel(kernel)
    if choice(method, "method", METHODS) == "auto":
        method = _best_method(domain, n, kernel)
    if ridge is not None and method != "leverage":
        raise InputError("ridge goes with method='leverage'")
    if method == "leverage":
        return _by_leverage(domain, n, kernel, seed, ridge)
    if method in ("random", "sobol") and domain.intrinsic_dim:  # else draws would repeat
        draw = domain.sample if method == "random" else domain.sobol
        return Design(draw(n, seed), method, domain)

    rng = np.random.default_rng(seed)
    pool = Pool.of(domain, max(4096, 1 << (8 * n - 1).bit_length()), rng)
    if len(pool) < n:
        raise InputError(f"n is {n}, but the domain has only {len(pool)} distinct points")
    (unit,) = unit_coordinates(domain, pool.points)
    if method == "random":
        chosen = rng.choice(len(pool), n, replace=False, p=pool.weights).tolist()
    elif method == "sobol":
        chosen = farthest(unit, unit[:0], n)
    else:
        with serial_blas():
            covariance = (
                Covariance.prior(kernel, pool.points)
                if kernel
                else Covariance.prior(_stand_in(domain.dim), unit)
            )
            chosen = _by_pivoting(Factor(covariance), pool, n, method, rng)
        if kernel and len(chosen) < n:
            warn(
                f"after {len(chosen)} points the kernel's variance is lost in rounding; "
                f"the other {n - len(chosen)} only fill the largest gaps"
            )
        chosen += farthest(unit, unit[chosen], n - len(chosen))
    return Design(pool.points[chosen], method, domain)


def _best_method(domain: Domain, n: int, kernel: Kernel | None) -> str:
    """With no kernel, Sobol points serve the default fit as well as any in a box. They seldom reach
    an unbounded input's tails, and there the fit had 2.5 times the error of an exchange design.
    """
    if not kernel and domain.inputs and domain.is_bounded and domain.intrinsic_dim:
        return "sobol"
    if n <= _MOST_EXCHANGED:
        return "exchange"
    return "greedy" if kernel and n <= _MOST_PIVOTED else "sobol"


def _stand_in(dim: int) -> Kernel:
    """For a kernel that is yet to be learned, on the unit cube. It was chosen by measurement."""
    return Matern(4.5, np.sqrt(dim))


def _by_pivoting(
    factor: Factor, pool: Pool, n: int, method: str, rng: np.random.Generator
) -> list[int]:
    rule = at_random(pool.weights, rng) if method == "rpcholesky" else largest(pool.density)
    chosen = list(factor.extend(n, rule).pivots)
    if method != "exchange":
        return chosen
    # Further pivots describe the error that the design leaves; random ones do so best in L2.
    factor.extend(min(2 * n + 96, _MOST_EXCHANGED), at_random(pool.weights, rng))
    if len(factor.pivots) == len(chosen):
        return chosen
    return exchanged(factor.features, factor.variance, pool.weights, chosen)


def _by_leverage(
    domain: Domain, n: int, kernel: Kernel | None, seed: int, ridge: float | None
) -> Design:
    from ..theory import spectrum  # slow to import, and no other design needs it

    if kernel is None:
        raise InputError("kernel: method='leverage' needs one, since p* comes from its spectrum")
    modes = spectrum(kernel, domain)
    if ridge is None:
        ridge = float(modes.eigenvalues(int(max(1, min(n // 2, modes.resolved))))[-1])
    density = modes.optimal_density(ridge)
    points = density.sample(n, seed)
    return Design(points, "leverage", domain, density(points), ridge)
