"""A family under trial: how good it is so far, and how far that can be believed."""

import numpy as np
from propcache.api import cached_property
from scipy.special import expit

from ....compute.doubledouble import Precision, rounded
from ....expansions.base import Expansion, rms
from ....expansions.kernel.solve import kernel_sum
from ....expansions.kernel.system import least_ridge
from ....kernels import Warped
from ....model import factors
from .descent import Descent
from .family import Parameters
from .likelihood import diagonal_of

_DEMANDED = 3.0  # nats that a ridge must be worth
_ROOT = 3.0  # nats against a root: far more responses are steep at zero than singular
_IDLE = 0.05  # degrees of freedom: a ridge that takes up fewer does nothing


class Trial(Descent):
    """A descent, seen as a model of its target."""

    def improve(self, steps: int, rival: float = np.inf) -> None:
        """Takes up to `steps` steps, and gives up early if the rival's score is out of reach."""
        gains = [np.inf, np.inf]
        for left in range(steps, 0, -1):
            if self.failed or self.settled or self.is_exact:
                return
            if self.score - min(left, 6) * max(gains[-2:]) > rival:
                return
            if gain := self.step():
                gains.append(gain)

    def kernel(self, low: np.ndarray, high: np.ndarray) -> Warped:
        """On inputs with these ranges."""
        return self.family.kernel(self.theta, low.tolist(), high.tolist())

    @property
    def fit(self) -> Expansion:
        """To z in the unit cube, less its constant term."""
        data, ends = self.target.standard, np.outer([0, 1], np.ones(self.family.dim))
        return kernel_sum(self.kernel(*ends), data, self.point.weights, None, np.zeros(len(data)))

    @property
    def parameters(self) -> Parameters:
        return self.family.unpack(self.theta)

    def power(self, k: int) -> float:
        """Of an input that enters by a root."""
        return float(expit(self.parameters["root", k][0]))

    @property
    def prior_variance(self) -> float:
        return diagonal_of(self.family, self.theta)

    @property
    def lengths(self) -> np.ndarray:
        """For each input, about the distance over which the first term changes."""
        p, dim = self.parameters, self.family.dim
        weights = 1 / (1 + np.exp(-p.get(("weight", 0), np.inf)))
        oblique = p.get(("direction", 0), np.zeros(dim)).reshape(-1, dim)
        return (weights * np.exp(-2 * p["length", 0]) + np.sum(oblique**2, axis=0)) ** -0.5

    @property
    def score(self) -> float:
        """Minus the log evidence by Laplace's method: the misfit, plus the price of the tuning."""
        if self.failed:
            return np.inf
        spread = self.family.prior[1]
        narrowing = (self.information * np.outer(spread, spread))[1:, 1:]
        price = np.linalg.slogdet(narrowing)[1] / 2 + _ROOT * len(self.family.roots)
        return self.cost + price + self.target.log_jacobian

    def held_out_error(self) -> float:
        """Leave-one-out, as a fraction of the output's standard deviation."""
        return float(rms(self._held_out * self.optimism()))

    @property
    def is_exact(self) -> bool:
        """Whether leave-one-out error is down to the rounding of float64."""
        return bool(rms(self._held_out) < 1e-14)

    @property
    def _held_out(self) -> np.ndarray:
        return self.slope.omission.misses(rounded(self.point.weights))[0] * self.target.stretch

    def optimism(self) -> np.ndarray:
        """The factor by which tuning has flattered each leave-one-out residual.

        To first order the parameters are the coefficients of extra regressors, so refitting them
        without a run enlarges its residual by 1 / (1 - leverage).
        """
        system, omission = self.point.system, self.slope.omission
        weights = system.weights(system.precision.cast(self.slope.sensitivity))
        rows = omission.misses(rounded(weights))
        taken_up = np.sum(rows * self._per_information(rows), axis=0) / (2 * self.point.variance)
        return 1 / (1 - np.clip(taken_up / omission.variance, 0, factors.MOST_LEVERAGE))

    @property
    def widening(self) -> float:
        """An empirical widening of intervals, by the share of the runs that tuning has used up."""
        determined = np.trace(self._per_information(self.slope.curvature))
        share = determined / len(self.target.data)
        return float(min(1 + factors.TUNING * share**2, factors.MOST_TUNING))

    def _per_information(self, sides: np.ndarray) -> np.ndarray:
        """A least-squares solve, since a sharply determined direction can swamp the priors."""
        scale = self.information.diagonal()[:, None] ** -0.5
        return scale * np.linalg.lstsq(self.information * scale * scale.T, scale * sides)[0]

    @property
    def ridge_is_idle(self) -> bool:
        return bool(np.exp(self.theta[0]) * self.slope.diagonal.sum() < _IDLE)

    @cached_property
    def needed_ridge(self) -> float:
        """The learned ridge if the data or the precision demand one, and otherwise zero."""
        if self.ridge_is_idle:
            return 0.0
        least = self.prior_variance * least_ridge(len(self.target.data), Precision.DOUBLE_DOUBLE)
        bare = self.evaluate(np.append(np.log(least), self.theta[1:]))
        as_good = bare and bare.loss < self.point.loss + _DEMANDED
        if bare and as_good and least * bare.system.projector_diagonal().sum() < _IDLE:
            return 0.0
        return float(np.exp(self.theta[0]))
