"""Fresh runs as evidence: where to put them, and what they say of a model not fitted to them."""

from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property
from scipy.spatial.distance import cdist

from ...domains import Domain
from ...expansions.base import rms
from ...model.error_bars import local_mean
from ...model.relative import log_ratio, relative_std
from ...region.failures import FailureRegion
from ...region.neighbours import gaps, tree_of
from ...sampling.pool import Pool, unit_coordinates
from ...surrogate import Surrogate

_POOL = 4096
_MOST_OVERSTATED = 10.0  # about the most by which a fit overstates its own error; empirical
_TWIN_STEP = 0.02  # of the way to the nearest other run


def largest_gap(domain: Domain, runs: np.ndarray) -> float:
    """The share of the domain that lies in the fullest ball with no run in it, as sampled."""
    pool = Pool.of(domain, _POOL, 0)
    unit, unit_runs = unit_coordinates(domain, pool.points, runs)
    radii = gaps(unit, unit_runs) * (1 - 1e-9)  # a cloud's runs lie on the rims
    blocks = np.array_split(np.arange(len(unit)), 16)
    shares = [(cdist(unit[rows], unit) < radii[rows, None]) @ pool.weights for rows in blocks]
    return float(np.concatenate(shares).max())


@dataclass(frozen=True, eq=False)
class Validation:
    """Errors have an entry for each output, and are fractions of its deviation over the pool."""

    model: Surrogate
    domain: Domain
    pool: Pool

    def draw(
        self, count: int, taken: np.ndarray, failures: FailureRegion, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Random points for a check, and for each the density of rho over that of its law.

        Most of a squared error tends to sit in a small part of the domain, which a few draws from
        rho would miss. So the law mixes rho with two guesses at the squared error: the model's
        variance, and the held-out errors of the runs nearby.
        """
        pool = self.pool.without(taken)
        if not len(pool):
            return pool.points, pool.weights
        misses = np.nan_to_num(self._held_out_misses(self.model))
        unit, runs = unit_coordinates(self.domain, pool.points, self.model.x)
        guesses = (
            np.ones(len(pool)),
            np.mean(self._expected(pool.points) ** 2, axis=1),
            local_mean(unit, runs, np.mean(misses**2, axis=1)),
        )
        density = np.mean([g / (pool.weights @ g) for g in guesses if pool.weights @ g], axis=0)
        # The variance is largest beside failed runs, where a draw may well be wasted.
        density *= failures.discount(pool.points)
        density /= pool.weights @ density
        mass = density * pool.weights
        rows = rng.choice(len(pool), min(count, len(pool)), replace=False, p=mass / mass.sum())
        return pool.points[rows], 1 / density[rows]

    def twins(self, count: int, taken: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Points so close to runs that a smooth error is nearly the same at both."""
        x = self.model.x
        if not self.domain.intrinsic_dim or len(x) < 2:
            return x[:0]
        (unit,) = unit_coordinates(self.domain, x)
        distance, nearest = tree_of(unit).query(unit, [2])
        apart = distance[:, 0] >= np.quantile(distance, 0.25)  # and so not twins themselves
        movable = [kind.is_continuous for kind in self.domain.kinds]
        points = x + _TWIN_STEP * (x[nearest[:, 0]] - x) * movable
        points = points[rng.permutation(np.flatnonzero(apart))]
        points = Pool.even(points).without(taken).points
        return points[self.domain.contains(points) & self._is_in_one_piece(points)][:count]

    def _is_in_one_piece(self, x: np.ndarray) -> np.ndarray:
        """Runs crowd along a jump. The error changes abruptly there, and would pass for scatter."""
        response, is_sure = self.model.fitted.response, np.ones(len(x), bool)
        for part in response.parts:
            if branches := part.branches(response.seen(x)):
                is_sure &= np.count_nonzero(branches.chances, axis=0) == 1
        return is_sure

    def sampled_error(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """From the points of a check. Its square is an unbiased estimate, whatever the model."""
        return rms(self._misses(x, y) * np.sqrt(weights)[:, None])

    def scaled_error(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """From any fresh runs: the error that the model expects, times how far off it was there."""
        expected = np.maximum(self._expected(x), 1e-100)
        return self.expected_error * rms(self._misses(x, y) / expected)

    def least_error(self, successor: Surrogate) -> np.ndarray:
        """What a fit to more runs shows, whatever the fresh runs happened to miss.

        If it is much better than the model, the distance between them is the model's error. And if
        it cannot predict its own held-out runs, there is a feature, however narrow, unresolved.
        """
        change = self.pool.rms(self._difference(self._values, successor(self.pool.points)))
        return np.maximum(change, self.own_error(successor) / _MOST_OVERSTATED)

    def scatter(self, x: np.ndarray, y: np.ndarray, successor: Surrogate) -> np.ndarray:
        """From twins: the part of the error that changes from one point to the very next.

        A steep model's error does too. But scatter cannot be predicted, by the next fit or any.
        """
        unit, runs = unit_coordinates(self.domain, x, self.model.x)
        first = tree_of(runs).query(unit)[1]
        jumps = self._misses(x, y) - self._misses(self.model.x[first], self.model.y[first])
        # The largest is dropped, since one pair may straddle a step in an otherwise exact output.
        found = rms(np.sort(np.abs(jumps), axis=0)[: max(len(x) - 1, 1)]) / np.sqrt(2)
        return np.fmin(found, np.sqrt(np.nanmean(self._held_out_misses(successor) ** 2, axis=0)))

    @staticmethod
    def own_error(model: Surrogate) -> np.ndarray:
        """What a model reports of itself, in this measure."""
        return np.atleast_1d(model.report.error)

    @cached_property
    def expected_error(self) -> np.ndarray:
        """The root mean square of the model's error bars."""
        return self.pool.rms(self._expected(self.pool.points))

    @cached_property
    def scale(self) -> np.ndarray:
        """Each output's deviation over rho. The runs lie towards the edges, and so vary more."""
        y = _columns(self.model.y)
        followed = self.pool.rms(self._values - self.pool.weights @ self._values)
        spread = np.hypot(followed, rms(y - _columns(self.model(self.model.x))))
        spread = np.minimum(spread, 2 * rms(y - y.mean(axis=0)))  # a wild model must not flatter
        varies = (np.ptp(y, axis=0) > 0) & (spread > 0)
        return np.where(varies, spread, np.where(y[0] != 0, np.abs(y[0]), 1))

    @cached_property
    def _values(self) -> np.ndarray:
        return _columns(self.model(self.pool.points))

    def _misses(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._difference(self.model(x), y)

    def _held_out_misses(self, model: Surrogate) -> np.ndarray:
        """NaN at any run that it has not held out."""
        return self._difference(model.held_out, model.y)

    def _difference(self, prediction: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return (_columns(prediction) - _columns(truth)) / self.scale

    def _expected(self, x: np.ndarray) -> np.ndarray:
        """The size that the model expects of its misses."""
        return _columns(self.model.std(x)) / self.scale


class RelativeValidation(Validation):
    """Errors are those of ln(prediction / truth)."""

    @staticmethod
    def own_error(model: Surrogate) -> np.ndarray:
        return np.atleast_1d(model.report.relative_error)

    def _difference(self, prediction: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return log_ratio(_columns(prediction), _columns(truth))

    def _expected(self, x: np.ndarray) -> np.ndarray:
        return relative_std(*map(_columns, (self.model.std(x), self.model(x), self.model.y)))


def _columns(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1)
