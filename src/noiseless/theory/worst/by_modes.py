"""The worst case as the top eigenvalue of a J x J block of the error operator, for any s.

With M = diag(mu_j), E[j, i] = e_j(x_i) and K_s = E' M^s E, an estimator whose cardinal functions
have the coefficients A has the squared worst case eigmax(C), where

    C = M^s - A E' M^s - M^s E A' + A K_s A'.

Ridge regression has A = M E G; the best estimator has A = M^s E K_s^-1. Cutting K or K_s short
would change the estimator or shrink the ball, and give too low a value. So they are kept whole, or
enclosed, and only C is cut. What lies outside the block is bounded and added to the upper end.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from propcache.api import cached_property

from ...arguments import as_points
from ...compute import linalg
from ...compute.doubledouble import Array, Precision, rounded
from ...compute.threads import slices
from ...kernels import Kernel
from ..estimator import Estimator, PointsAndRidge, factor, rounding
from ..modes import Modes
from .bracket import WorstCase
from .lanczos import top

_MOST_MODES = 2**15
_MOST_ENTRIES = 2**22  # of E


class _Attempt(NamedTuple):
    bracket: WorstCase
    rounding: float  # how much of the bracket's width is due to it


@dataclass(frozen=True)
class _Block:
    """The first `count` modes at the points, and what is known of the rest."""

    modes: Modes
    design: PointsAndRidge
    s: float
    count: int
    precision: Precision
    tol: float

    @cached_property
    def e(self) -> Array:
        return self.modes.functions(self.count, self.design.points, self.precision).T.copy()

    def mu(self, power: float) -> Array:
        return self.modes.values(self.count, power, self.precision)

    def scaled(self, power: float) -> Array:
        """M^power E."""
        return self.mu(power)[:, None] * self.e

    def next(self, power: float) -> float:
        """mu_(J+1)^power."""
        return float(np.exp(power * self.modes.log_value(self.count)))

    def matrix(self, kernel: Kernel) -> Array:
        x = self.design.points
        return kernel.on(x.shape[1]).matrix(x, x, self.precision)

    @cached_property
    def remainder(self) -> Array:
        """K without its first modes."""
        rest = self.matrix(self.modes.kernel) - self.scaled(1).T @ self.e
        if self.modes.exact:
            return rest
        values, vectors = np.linalg.eigh(rounded(rest))  # computed modes can overshoot
        return self.precision.cast(vectors * np.abs(values)) @ vectors.T

    @cached_property
    def formula(self) -> Kernel | None:
        return self.modes.kernel if self.s == 1 else self.modes.power_kernel(self.s)

    @cached_property
    def enclosure(self) -> tuple[Array, Array]:
        """Matrices below and above K_s."""
        if self.formula is not None:
            return (self.matrix(self.formula),) * 2
        head, n = self.scaled(self.s).T @ self.e, len(self.design.points)
        if self.s > 1:
            return head, head + self.remainder * self.next(self.s - 1)
        size = self.modes.sup_square if self.modes.exact else np.inf
        size = size if np.isfinite(size) else float(np.abs(rounded(self.e)).max()) ** 2
        return head, head + np.eye(n) * (n * size * self.modes.tail(self.count, self.s))

    @cached_property
    def slack(self) -> tuple[np.ndarray, float]:
        """The rounding in K_s, as a diagonal matrix, and in M^s."""
        first, eps = float(self.mu(self.s)[0]), self.precision.eps
        return rounding(self.enclosure[1].diagonal(), first, eps), 32 * eps * first

    def top(self, apply: Callable[[Array], Array]) -> tuple[float, float, np.ndarray]:
        """Bounds on the top eigenvalue, and its vector."""
        ritz = top(lambda v: rounded(apply(self.precision.cast(v))), self.count, self.tol / 50)
        return ritz.values[0], ritz.values[0] + ritz.residual, ritz.vectors[0]

    def bracket(self, low: float, high: float, u: np.ndarray, a: Array, z: float) -> WorstCase:
        """With the function (T^s u - k_s(., X) a) / sqrt(z), where a = A' u."""
        modes, formula, scale = self.modes, self.formula, 1 / np.sqrt(max(z, self.slack[1]))
        weights = self.mu(self.s) * (u if formula is not None else u - self.e @ a)
        centres, precision = self.design.points, self.precision

        def function(points: Any) -> np.ndarray:
            x = as_points(points, modes.domain.dim)
            modes.kernel.check(x)
            out = np.empty(len(x))
            for rows in slices(len(x), 1 + 2**20 // len(u)):
                values = modes.functions(len(u), x[rows], precision) @ weights
                if formula is not None:
                    values = values - formula.on(x.shape[1]).matrix(x[rows], centres, precision) @ a
                out[rows] = rounded(values) * scale
            return out

        method = f"{self.count} modes"
        return WorstCase(max(float(low), 0), float(high), function, method, precision, False)


def _best(block: _Block) -> _Attempt:
    """C = M^s - M^s E (K_s + shift)^-1 E' M^s. It grows with K_s, so rounding goes in there."""
    (slack, least), mu, cross = block.slack, block.mu(block.s), block.scaled(block.s)

    def side(gram: Array, shift: np.ndarray) -> tuple[float, float, np.ndarray, Array] | None:
        if (lower := factor(gram, block.precision.cast(block.design.shift) + shift)) is None:
            return None
        white = linalg.whiten(lower, cross).copy()
        across = white.T.copy()
        low, high, u = block.top(lambda v: mu * v - white @ (across @ v))
        return low, high, u, linalg.unwhiten(lower, (across @ u)[None])[0]

    below, above = side(block.enclosure[0], -slack), side(block.enclosure[1], slack)
    assert above is not None
    z, _, u, a = below or above
    high = above[1] + least + block.next(block.s)
    lost = 2 * (slack @ rounded(a) ** 2 + least) if below else high
    return _Attempt(block.bracket(z - least if below else 0, high, u, a, z), float(lost))


def _regression(block: _Block) -> _Attempt:
    eps = None if block.modes.exact else Precision.FLOAT64.eps
    estimator = Estimator(block.modes.kernel, block.design, block.precision, eps)
    (slack, least), mu, cross = block.slack, block.mu(block.s), block.scaled(block.s)
    cardinal = estimator.solve(block.scaled(1))
    cardinal_t, cross_t = cardinal.T.copy(), cross.T.copy()

    def side(gram: Array) -> tuple[float, float, np.ndarray]:
        def apply(v: Array) -> Array:
            a = cardinal_t @ v
            return mu * v - cross @ a + cardinal @ (gram @ a - cross_t @ v)

        return block.top(apply)

    below = side(block.enclosure[0])
    (low, _, u), high = below, (below if block.formula else side(block.enclosure[1]))[1]
    if not estimator.is_resolved:
        return _Attempt(block.bracket(0, np.inf, u, cardinal_t @ u, low), np.inf)

    # The rows of Y' = L' G, where K_s = L L', span the weights of the fits to the unit ball.
    root = factor(block.enclosure[1], slack)
    assert root is not None
    y = estimator.solve(root.T.copy())
    rest = block.remainder + np.diag(estimator.rounding)
    spill = block.next(1) * max(np.linalg.eigvalsh(rounded(y @ rest @ y.T))[-1], 0)
    outside = (np.sqrt(block.next(block.s)) + np.sqrt(spill)) ** 2
    # Rounding in K_s moves C, and rounding in K moves the estimator itself.
    sizes = np.sum(rounded(cardinal) ** 2, axis=0)
    noise = 2 * (slack @ sizes + least)
    drift = 3 * np.sqrt((estimator.rounding @ sizes) * (rounded(y) ** 2 @ estimator.rounding).sum())
    bracket = block.bracket(
        max(np.sqrt(max(low - noise, 0)) - drift, 0) ** 2,
        (np.sqrt(max(high, 0) + noise + outside) + drift) ** 2,
        *(u, cardinal_t @ u, low),
    )
    return _Attempt(bracket, float(2 * noise + 4 * drift * (np.sqrt(abs(high)) + drift)))


def by_modes(modes: Modes, design: PointsAndRidge, s: float, best: bool, tol: float) -> WorstCase:
    """For computed modes, at two resolutions, and widened by the difference between them."""
    fine = _refined(modes, design, s, best, tol)
    if modes.exact:
        return fine
    coarse = _refined(modes.coarser(), design, s, best, tol)
    change = 2 * abs(fine.low - coarse.low)
    return replace(fine, low=max(fine.low - change, 0), high=fine.high + change, estimated=True)


def _refined(modes: Modes, design: PointsAndRidge, s: float, best: bool, tol: float) -> WorstCase:
    """Raises the precision or the number of modes, whichever is holding the bracket open."""
    n, widest = len(design.points), modes.kernel.on(modes.domain.dim).best_precision
    most = max(min(_MOST_MODES, _MOST_ENTRIES // n), 2 * n)
    most = int(min(most, max(modes.resolved, 2 * n), modes.available - 1))
    block = _Block(modes, design, s, max(min(max(64, 3 * n), most), 1), Precision.FLOAT64, tol)
    while True:
        bracket, lost = (_best if best else _regression)(block)
        cut = bracket.high - bracket.low - lost if np.isfinite(lost) else 0
        if bracket.width <= tol:
            return bracket
        if lost > tol * bracket.low / 4 and block.precision is not widest:
            block = replace(block, precision=widest)
        elif cut > lost and block.count < most:
            shrink = max(tol * bracket.low / (3 * cut), 1e-8)
            count = modes.count_above(modes.log_value(block.count) + np.log(shrink) / s, most)
            block = replace(block, count=min(max(count, 3 * block.count // 2), most))
        else:
            return bracket
