"""Minimising a family's loss plus its prior, by Newton steps in a trust region."""

import numpy as np

from ....compute.doubledouble import Precision
from ....expansions.kernel.system import least_ridge
from ...target import Target
from .family import Family, Parameters
from .likelihood import Likelihood, diagonal_of, programs

_SETTLED = 0.3  # nats: a smaller gain is not worth a step
_SECANTS = 3
_WIDEST = 3.0  # of the trust region, in natural steps
_FARTHEST = 10.0  # from a prior's mean, in its spreads


class Descent:
    """Starts from the best of a few points. It has `failed` if none of them can be factored."""

    def __init__(self, family: Family, target: Target, starts: list[Parameters]) -> None:
        self.family, self.target = family, target
        self.work = 0.0  # in float64 operations, roughly; a clock would make the search vary
        self.radius, self.settled = 1.0, False
        self.secants: list[tuple[np.ndarray, np.ndarray]] = []
        points = (self.evaluate(family.pack(start)) for start in starts)
        best = min(filter(None, points), key=self._cost, default=None)
        self.failed = best is None
        if best:
            self._move_to(best)

    def step(self) -> float:
        """Tries one step, and returns what it gained: nothing if it had to be taken back."""
        before, gradient, step = self.cost, self.gradient, self._proposal()
        promised = -(gradient @ step + step @ self.hessian @ step / 2)
        found = self.evaluate(self.theta + step)
        gain = before - self._cost(found) if found else -np.inf
        length = np.abs(step / self.family.prior[2]).max()
        if gain < promised / 4:
            self.radius = max(length, 1e-12) / (2 if gain > 0 else 3)
        elif gain > promised / 2:
            self.radius = min(max(self.radius, 2 * length), _WIDEST)
        if found and gain > 0:
            self._move_to(found, (step, gradient))
        self.settled = max(promised, gain) < _SETTLED
        return max(gain, 0)

    def evaluate(self, theta: np.ndarray) -> Likelihood | None:
        found = Likelihood.at(self.family, theta, self.target.standard)
        self._charge(found, len(programs(self.family, self.target.data).gram.program.code), 1)
        return found if found and np.isfinite(found.loss) else None

    def _charge(self, point: Likelihood | None, instructions: int, factorisations: int) -> None:
        n, quick = len(self.target.data), point and point.system.precision is Precision.FLOAT64
        self.work += 2e7 + n**2 * (n * factorisations / 3 + 4 * instructions) * (1 if quick else 4)

    def _cost(self, point: Likelihood) -> float:
        mean, spread, _ = self.family.prior
        return point.loss + float(np.sum(((point.theta - mean) / spread) ** 2)) / 2

    def _move_to(
        self, point: Likelihood, last: tuple[np.ndarray, np.ndarray] | None = None
    ) -> None:
        mean, spread, _ = self.family.prior
        self.point, self.theta, self.cost = point, point.theta, self._cost(point)
        self.slope = point.slope()
        self._charge(point, len(programs(self.family, point.data).derivatives.program.code), 2)
        self.gradient = self.slope.gradient + (self.theta - mean) / spread**2
        if last:
            self.secants = [*self.secants, (last[0], self.gradient - last[1])][-_SECANTS:]
        self.information = self.slope.curvature + np.diag(spread**-2)
        # The average information is right only for a random function. BFGS updates correct it.
        self.hessian = self.information.copy()
        for step, change in self.secants:
            image = self.hessian @ step
            if step @ change > 0.1 * (step @ image) > 0:
                self.hessian += np.outer(change, change) / (step @ change)
                self.hessian -= np.outer(image, image) / (step @ image)

    def _proposal(self) -> np.ndarray:
        mean, spread, unit = self.family.prior
        step = _damped_newton(self.hessian, self.gradient, unit, self.radius)
        lowest = self._lowest_ridge() - self.theta[0]
        if step[0] < lowest:
            pull = self.gradient[1:] + self.hessian[1:, 0] * min(lowest, 0)
            others = _damped_newton(self.hessian[1:, 1:], pull, unit[1:], self.radius)
            step = np.append(lowest, others)
        step = np.clip(step, *(mean + side * _FARTHEST * spread - self.theta for side in (-1, 1)))
        # A few bits are enough for a step, and then rounding in the data does not steer the search.
        grain = np.ldexp(1.0, np.frexp(np.abs(step / unit).max())[1] - 12)
        return np.round(step / grain) * grain

    def _lowest_ridge(self) -> float:
        """No lower than has an effect, and in reach of float64 unless that holds the fit back."""
        n, size = len(self.target.data), diagonal_of(self.family, self.theta)
        in_float64, at_all = (np.log(size * least_ridge(n, precision)) for precision in Precision)
        held_back = self.theta[0] < in_float64 + 0.01 and self.gradient[0] > 0.5
        precise = held_back or self.point.system.precision is Precision.DOUBLE_DOUBLE
        idle = np.floor(np.log(1e-3 / np.abs(self.slope.diagonal).sum()))
        return max(idle, at_all if precise else in_float64)


def _damped_newton(
    hessian: np.ndarray, gradient: np.ndarray, unit: np.ndarray, radius: float
) -> np.ndarray:
    """The least damped Newton step that moves no parameter more than `radius` of its units."""
    curvatures, axes = np.linalg.eigh(hessian * np.outer(unit, unit))
    pull = axes.T @ (gradient * unit)
    dampings = np.linalg.norm(pull) / radius * 2.0 ** np.arange(-40, 1, 0.5)
    steps = -(pull / (np.maximum(curvatures, 0) + dampings[:, None] + 1e-12)) @ axes.T
    return steps[np.argmax(np.abs(steps).max(axis=1) <= radius)] * unit
