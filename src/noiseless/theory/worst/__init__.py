"""Worst-case errors over the unit ball of H^s, for given points: Propositions 4.4 and 4.7."""

from dataclasses import replace

import numpy as np

from ..estimator import PointsAndRidge
from ..modes import Modes
from .bracket import WorstCase
from .by_modes import by_modes
from .by_projection import by_projection
from .by_quadrature import by_quadrature

__all__ = ["WorstCase", "worst_case"]


def worst_case(modes: Modes, design: PointsAndRidge, s: float, best: bool, tol: float) -> WorstCase:
    """Of ridge regression or, if `best`, of the best estimator. `tol` is the width to aim for."""
    best = best or (s == 1 and not design.shift.any())  # interpolation is then the best
    if not modes.exact and s == 1:
        bracket = by_quadrature(modes.kernel, modes.domain, design, False, tol)
    elif not modes.exact and s == 2 and not best:
        root = _posterior(modes, design, tol / 2.1)
        bracket = replace(root, low=root.low**2, high=root.high**2)
    else:
        bracket = by_modes(modes, design, s, best, tol)
        if best and bracket.width > tol and modes.exact and modes.decay.kind == "exponential":
            finer = by_projection(modes, design.points, s, tol)
            bracket = finer.within(bracket.low, bracket.high) if finer else bracket
        if bracket.width > 1 and (s > 1 or (s == 1 and not best)):
            bracket = bracket.within(high=_ceiling(modes, design, s, tol))
    # The last step, Lanczos' iteration, is always in float64.
    bracket = replace(bracket, low=bracket.low * (1 - 1e-12), high=bracket.high * (1 + 1e-12))
    if bracket.width <= 1:
        return bracket
    ceiling = np.exp(s * modes.log_value(0)) * (1 if modes.exact else 1.01) if best else np.inf
    return bracket.within(_floor(modes, len(design.points), s), ceiling)


def _posterior(modes: Modes, design: PointsAndRidge, tol: float) -> WorstCase:
    if modes.exact:
        return by_modes(modes, design, 1, True, tol)
    return by_quadrature(modes.kernel, modes.domain, design, True, tol)


def _ceiling(modes: Modes, design: PointsAndRidge, s: float, tol: float) -> float:
    """For s >= 1, from the top eigenvalue of the posterior covariance, by Cordes' inequality."""
    beyond = np.exp(max(s - 2, 0) * modes.log_value(0))
    return float(_posterior(modes, design, tol).high ** min(s, 2) * beyond)


def _floor(modes: Modes, n: int, s: float) -> float:
    """Theorem 3.4, where the eigenvalue is known."""
    if n >= modes.resolved:
        return 0.0
    return float(np.exp(s * modes.log_value(n)) * (1 - 1e-12 - modes.errors(n + 1)[-1]) ** s)
