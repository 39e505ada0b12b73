"""The maximal degrees of freedom F_p^s, and condition (9) solved for the ridge or for n."""

from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special

from ..errors import InputError
from .density import OptimalDensity, values_of
from .leverage import Leverage, degrees_of_freedom
from .modes import Modes
from .modes.base import LOG_TINY
from .search import supremum

OPTIMAL = "optimal"


class RunsNeeded(NamedTuple):
    at_least: int  # with fewer runs no method meets the tolerance on the whole unit ball
    at_most: float  # this many random runs do; infinite where Theorem 3.3 says nothing


def check_density(density: Any, modes: Modes) -> None:
    """A supremum needs p everywhere, and one with too much mass would certify too much."""
    if density is None or isinstance(density, OptimalDensity) or is_optimal(density):
        return
    if not callable(density):
        raise InputError(f"density must be None, {OPTIMAL!r} or a function, not {density!r}")
    nodes, weights = modes.domain.rule(4096)
    p = values_of(density, nodes, "density")
    if not (p >= 0).all():
        raise InputError(f"density must not be negative or NaN, as at {nodes[~(p >= 0)][0]}")
    if abs(weights @ p - 1) > 0.05:
        raise InputError(f"density must have mean 1 over the domain, not {weights @ p:.3g}")


def is_optimal(density: Any) -> bool:
    return isinstance(density, str) and density == OPTIMAL


def max_degrees_of_freedom(modes: Modes, ridge: float, s: float, density: Any) -> float:
    """Equation (7): the supremum of q^s / p."""
    leverage = Leverage(modes, ridge, s)
    if is_optimal(density) or np.isinf(leverage.total):
        return leverage.total
    if density is None and modes.peak_ratio:
        return modes.peak_ratio * leverage.total
    if isinstance(density, OptimalDensity):
        own = density.leverage
        if (own.modes, own.ridge, own.s) == (modes, ridge, s):
            return leverage.total
    if not modes.domain.is_bounded and s < 1:
        # Far out the mass of k(x, x) moves to ever higher modes, where mu^s dwarfs mu.
        if density is None:
            return np.inf
        raise InputError(
            f"density: on an unbounded domain and for s < 1, values of a function cannot settle "
            f"the supremum; use {OPTIMAL!r}"
        )

    def ratio(x: np.ndarray) -> np.ndarray:
        q, domain = leverage(x), modes.domain
        if not domain.is_bounded and s == 1:  # where rho has no mass, q is k(x, x) / lambda
            scores = [each.to_score(x[:, k]) for k, each in enumerate(domain.inputs)]
            far = np.abs(scores).max(axis=0) > 100
            q = np.where(far, modes.kernel.on(domain.dim).diagonal(x) / ridge, q)
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            p = 1.0 if density is None else values_of(density, x, "density")
            return np.where(q > 1e-12 * leverage.total, q / p, 0)  # 0 / 0 on a null set

    return max(supremum(ratio, modes.domain), leverage.total)


def safe_ridge(modes: Modes, n: int, delta: float, s: float, density: Any) -> float:
    """The least ridge that satisfies (9), or infinity if none does.

    With equality, (9) reads F = n / (5 W(14 n / (5 delta))), where W > 1 is Lambert's function.
    """
    allowed = n / (5 * special.lambertw(14 * n / (5 * delta)).real)

    def root(freedom: Any, start: float) -> float:
        def excess(log_ridge: float) -> float:
            return float(np.log(freedom(np.exp(log_ridge)) / allowed))

        if np.isinf(first := excess(start)):
            return np.inf
        step = np.copysign(1, first)
        while excess(end := max(start + step, LOG_TINY)) * first > 0:
            if end == LOG_TINY:  # a larger ridge is safe too, and this one can be represented
                return end
            start, step = end, 2 * step
        return optimize.brentq(excess, start, end, xtol=1e-13)

    s = min(s, 1)
    log_ridge = root(lambda ridge: degrees_of_freedom(modes, ridge, s), modes.log_value(0))
    if not is_optimal(density):  # F >= N, so the answer lies above the one for p*
        log_ridge = root(lambda ridge: max_degrees_of_freedom(modes, ridge, s, density), log_ridge)
    return float(np.exp(log_ridge))


def ridge_for(tol: float, s: float) -> float:
    """The ridge at which the bound of Theorem 3.3 equals the tolerance."""
    return float(np.exp(max(np.log(tol / 16) / min(s, 2), LOG_TINY)))


def runs_needed(modes: Modes, tol: float, delta: float, s: float, density: Any) -> RunsNeeded:
    freedom = max_degrees_of_freedom(modes, ridge_for(tol, s), min(s, 1), density)
    enough = np.ceil(5 * freedom * max(1, np.log(14 * freedom / delta)))
    return RunsNeeded(
        at_least=modes.count_above(np.log(tol) / s, int(min(modes.resolved, modes.countable))),
        at_most=int(enough) if np.isfinite(enough) else np.inf,
    )
