"""Tuning one family to the runs, by Newton steps in a trust region."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..compute.doubledouble import Precision, rounded
from ..model.response import Transform
from ..solvers.base import rms
from .family import Family, Parameters
from .likelihood import Likelihood, Slope, diagonal_of, least_ridge, programs

_SETTLED = 0.3  # nats: a smaller gain is not worth a step
_DEMANDED = 3.0  # nats that a ridge must be worth
_SECANTS = 3
_WIDEST = 3.0  # of the trust region, in natural steps
_FARTHEST = 10.0  # from a prior's mean, in its spreads


@dataclass(frozen=True, eq=False)
class Target:
    """One output y at points t of the unit cube, seen through a transform."""

    t: np.ndarray
    y: np.ndarray
    transform: Transform

    @cached_property
    def z(self) -> np.ndarray:
        """Transformed and standardised."""
        return self._centred / rms(self._centred)

    @cached_property
    def _centred(self) -> np.ndarray:
        z = self.transform.forward(self.y)
        return z - z.mean()

    @cached_property
    def stretch(self) -> np.ndarray:
        """|dy / dz| at each run, with y in its standard deviations."""
        slope = np.abs(self.transform.slope(self.transform.forward(self.y)))
        return slope * (rms(self._centred) / rms(self.y - self.y.mean()))

    @cached_property
    def log_jacobian(self) -> float:
        """Added to a loss in z, it gives the loss in y, by which transforms can be compared."""
        return (len(self.y) - 1) * float(np.log(np.maximum(self.stretch, 1e-300)).mean())


class Trial:
    """A family on its way to the parameters that suit a target best."""

    def __init__(self, family: Family, target: Target, starts: list[Parameters]) -> None:
        self.family, self.target = family, target
        self.work = 0.0  # in float64 operations, roughly; clocks would make the search vary
        self.radius, self.settled = 1.0, False
        self.secants: list[tuple[np.ndarray, np.ndarray]] = []
        best: Likelihood | None = None
        for start in starts:
            found = self._evaluate(family.pack(start))
            if found and (best is None or self._cost(found) < self._cost(best)):
                best = found
        self.failed = best is None
        if best:
            self._move_to(best)

    @property
    def parameters(self) -> Parameters:
        return self.family.unpack(self.theta)

    @property
    def score(self) -> float:
        """Minus the log evidence by Laplace's method: the misfit, plus the price of the tuning."""
        if self.failed:
            return np.inf
        spread = self.family.prior[1]
        information = np.eye(len(spread)) + self.slope.curvature * np.outer(spread, spread)
        return self.cost + np.linalg.slogdet(information[1:, 1:])[1] / 2 + self.target.log_jacobian

    @property
    def size(self) -> float:
        return diagonal_of(self.family, self.theta)

    @property
    def lengths(self) -> np.ndarray:
        """For each input, about the distance over which the first term changes."""
        p = self.parameters
        weights = 1 / (1 + np.exp(-p.get(("weight", 0), np.inf)))
        oblique = p.get(("direction", 0), np.zeros(self.family.dim)).reshape(-1, self.family.dim)
        return (weights * np.exp(-2 * p["length", 0]) + np.sum(oblique**2, axis=0)) ** -0.5

    @property
    def caution(self) -> float:
        """An empirical widening of intervals, by the share of the runs that tuning has used up."""
        information = self.slope.curvature + np.diag(self.family.prior[1] ** -2)
        determined = np.trace(np.linalg.solve(information, self.slope.curvature))
        return float(min(1 + 20 * (determined / len(self.target.t)) ** 2, 3))

    @property
    def held_out_error(self) -> float:
        """Leave-one-out, as a fraction of the output's standard deviation."""
        return float(rms(self._held_out * self.optimism))

    @property
    def is_exact(self) -> bool:
        """Whether leave-one-out error is down to the rounding of float64."""
        return bool(rms(self._held_out) < 1e-14)

    @property
    def _held_out(self) -> np.ndarray:
        return rounded(self.point.weights)[0] / self.slope.diagonal * self.target.stretch

    @property
    def ridge_is_idle(self) -> bool:
        """Whether it takes up no appreciable part of one degree of freedom."""
        return bool(np.exp(self.theta[0]) * self.slope.diagonal.sum() < 0.05)

    def needed_ridge(self) -> float:
        """The learned ridge if the data or the precision demand one, and otherwise zero."""
        if self.ridge_is_idle:
            return 0.0
        least = diagonal_of(self.family, self.theta) * least_ridge(
            len(self.target.t), Precision.DOUBLE_DOUBLE
        )
        bare = self._evaluate(np.append(np.log(least), self.theta[1:]))
        if (
            bare
            and bare.loss < self.point.loss + _DEMANDED
            and least * bare.system.projector_diagonal().sum() < 0.05
        ):
            return 0.0
        return float(np.exp(self.theta[0]))

    @cached_property
    def optimism(self) -> np.ndarray:
        """The factor by which tuning has flattered each leave-one-out residual.

        To first order the parameters are the coefficients of extra regressors, so refitting them
        without a run enlarges its residual by 1 / (1 - leverage).
        """
        slope, point = self.slope, self.point
        rows = rounded(point.system.weights(point.system.precision.cast(slope.sensitivity)))
        information = 2 * point.variance * (slope.curvature + np.diag(self.family.prior[1] ** -2))
        leverage = np.sum(rows * np.linalg.solve(information, rows), axis=0) / slope.diagonal
        return 1 / (1 - np.clip(leverage, 0, 0.9))

    def improve(self, steps: int, rival: float = np.inf) -> None:
        """Takes up to `steps` steps, and gives up early if the rival's score is out of reach."""
        gains = [np.inf, np.inf]
        for left in range(steps, 0, -1):
            if self.failed or self.settled or self.is_exact:
                return
            if self.score - min(left, 6) * max(gains[-2:]) > rival:
                return
            before, gradient, step = self.cost, self.gradient, self._step()
            promised = -(gradient @ step + step @ self.hessian @ step / 2)
            found = self._evaluate(self.theta + step)
            gain = before - self._cost(found) if found else -np.inf
            length = np.abs(step / self.family.prior[2]).max()
            if gain < promised / 4:
                self.radius = length / (2 if gain > 0 else 3)
            elif gain > promised / 2:
                self.radius = min(max(self.radius, 2 * length), _WIDEST)
            if found and gain > 0:
                self._move_to(found, (step, gradient))
                gains.append(gain)
            self.settled = max(promised, gain) < _SETTLED

    def _evaluate(self, theta: np.ndarray) -> Likelihood | None:
        found = Likelihood.at(self.family, theta, self.target.t, self.target.z)
        self._charge(found, len(programs(self.family).gram.program.code), 1)
        return found if found and np.isfinite(found.loss) else None

    def _charge(self, point: Likelihood | None, instructions: int, factorisations: int) -> None:
        n, quick = len(self.target.t), point and point.system.precision is Precision.FLOAT64
        self.work += 2e7 + n**2 * (n * factorisations / 3 + 4 * instructions) * (1 if quick else 4)

    def _cost(self, point: Likelihood) -> float:
        mean, spread, _ = self.family.prior
        return point.loss + float(np.sum(((point.theta - mean) / spread) ** 2)) / 2

    def _move_to(
        self, point: Likelihood, last: tuple[np.ndarray, np.ndarray] | None = None
    ) -> None:
        mean, spread, _ = self.family.prior
        self.point, self.theta, self.cost = point, point.theta, self._cost(point)
        self.slope: Slope = point.slope()
        vars(self).pop("optimism", None)
        self._charge(point, len(programs(self.family).derivatives.program.code), 2)
        self.gradient = self.slope.gradient + (self.theta - mean) / spread**2
        if last:
            self.secants = [*self.secants, (last[0], self.gradient - last[1])][-_SECANTS:]
        # The average information is right only for a random function. BFGS updates correct it.
        self.hessian = self.slope.curvature + np.diag(spread**-2)
        for step, change in self.secants:
            image = self.hessian @ step
            if step @ change > 0.1 * (step @ image) > 0:
                self.hessian += np.outer(change, change) / (step @ change)
                self.hessian -= np.outer(image, image) / (step @ image)

    def _step(self) -> np.ndarray:
        mean, spread, unit = self.family.prior
        step = _damped_newton(self.hessian, self.gradient, unit, self.radius)
        lowest = self._lowest_ridge() - self.theta[0]
        if step[0] < lowest:
            pull = self.gradient[1:] + self.hessian[1:, 0] * min(lowest, 0)
            step = np.append(
                lowest, _damped_newton(self.hessian[1:, 1:], pull, unit[1:], self.radius)
            )
        step = (
            np.clip(self.theta + step, mean - _FARTHEST * spread, mean + _FARTHEST * spread)
            - self.theta
        )
        # A few bits are enough for a step, and then rounding in the data does not steer the search.
        grain = np.ldexp(1.0, np.frexp(np.abs(step / unit).max())[1] - 12)
        return np.round(step / grain) * grain

    def _lowest_ridge(self) -> float:
        """No lower than has an effect, and in reach of float64 unless it plainly holds the fit back."""
        n, size = len(self.target.t), diagonal_of(self.family, self.theta)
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
